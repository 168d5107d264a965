// The program in the README's picture: two threads serve orders, and one of them rebuilds an index.
//
//   cc -O2 -g -fno-optimize-sibling-calls -pthread store.c -o store
//   perf record -e cpu-clock/freq=1000/ -e page-faults/period=50,name=page-faults/ \
//       --call-graph dwarf ./store
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL __attribute__((noipa))
#define SLOTS (12 << 20)

static char names[256][24];
static volatile unsigned long sink;

static inline unsigned long hash_key(unsigned long key) {
    for (int round = 0; round < 24; round++)
        key = (key ^ key >> 29) * 0x9e3779b97f4a7c15;
    return key;
}

REAL void rebuild_index(void) {
    unsigned long *slots = malloc(SLOTS * sizeof *slots);
    for (long slot = 0; slot < SLOTS; slot++)
        slots[slot] = hash_key(slot);
    sink = slots[sink % SLOTS];
    free(slots);
}

REAL void price_basket(int items) {
    for (int item = 1; item < items; item++)
        sink += 1000003 / item;
}

static int by_name(const void *one, const void *other) {
    return strcmp(*(char *const *)one, *(char *const *)other);
}

REAL void list_products(void) {
    char *page[256];
    for (int repeat = 0; repeat < 24; repeat++) {
        for (int i = 0; i < 256; i++) page[i] = names[i];
        qsort(page, 256, sizeof *page, by_name);
    }
}

REAL void serve_order(long order) {
    price_basket(200000);
    list_products();
    if (order == 250) rebuild_index();
}

REAL void *worker(void *first_order) {
    if (first_order) pthread_setname_np(pthread_self(), "worker");
    for (long order = (long)first_order; order % 1000 < 500; order++) {
        serve_order(order);
        usleep(2000);
    }
    return 0;
}

int main(void) {
    for (int i = 0; i < 256; i++)
        for (int letter = 0; letter < 23; letter++) names[i][letter] = 'a' + rand() % 3;
    pthread_t other;
    pthread_create(&other, 0, worker, (void *)1000);
    worker(0);
    return pthread_join(other, 0);
}

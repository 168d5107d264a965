// Serves orders at a steady pace, and stalls once to grow its table.
// With an argument, it checks each receipt that many times.

#include <stdlib.h>
#include <unistd.h>

#define REAL __attribute__((noipa))

static volatile unsigned long sink;

static inline unsigned long hash_key(unsigned long key) {
    for (int round = 0; round < 20000; round++) key = (key ^ key >> 29) * 0x9e3779b97f4a7c15;
    return key;
}

REAL void lookup(unsigned long key) {
    sink = hash_key(key);
    sink = hash_key(key + 1);
}

REAL void grow_table(int slots) {
    for (int slot = 0; slot < slots; slot++) sink = hash_key(slot);
}

REAL void price(int items) {
    for (int item = 1; item < items; item++) sink += 1000003 / item;
}

REAL void checksum(int bytes) {
    for (int byte = 0; byte < bytes; byte++) sink = sink * 31 + byte;
}

REAL void save_receipt(int checks) {
    while (checks-- > 0) checksum(20000);
}

REAL void serve(int order, int checks) {
    if (order == 900) grow_table(9000);
    lookup(order);
    price(70000);
    save_receipt(checks);
}

int main(int count, char **words) {
    for (int order = 0; order < 1500; order++) {
        serve(order, count > 1 ? atoi(words[1]) : 1);
        usleep(700);
    }
}

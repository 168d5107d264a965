// Compiles a loop at run time, and describes it in a jitdump file for `perf inject -j`. For x86-64.

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

int main(void) {
    // mov $300000000, %ecx; again: dec %ecx; jnz again; ret
    static const char code[10] = "\xb9\x00\xa3\xe1\x11\xff\xc9\x75\xfc\xc3";
    int all = PROT_READ | PROT_WRITE | PROT_EXEC;
    void *memory = mmap(0, 4096, all, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint64_t start = (uint64_t)memcpy(memory, code, sizeof code);
    uint32_t pid = getpid();

    char name[32];
    sprintf(name, "jit-%u.dump", pid);
    int file = open(name, O_CREAT | O_RDWR, 0600);
    // perf finds the file by this mapping.
    mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);

    struct {
        uint32_t magic, version, size, machine, padding, pid;
        uint64_t time, flags;
    } header = {0x4a695444, 1, sizeof header, 62, 0, pid, now(), 0};
    struct line {
        uint64_t address;
        int32_t line, column;
        char file[8];
    };
    struct {
        uint32_t kind, size;
        uint64_t time, address, count;
        struct line lines[3];
    } lines = {2, sizeof lines, now(), start, 3,
               {{start, 1, 0, "a.demo1"}, {start + 5, 2, 0, "a.demo1"}, {start + 9, 3, 0, "a.demo1"}}};
    struct __attribute__((packed)) {
        uint32_t kind, size;
        uint64_t time;
        uint32_t pid, tid;
        uint64_t vma, address, code_size, index;
        char name[5], code[10];
    } load = {0, sizeof load, now(), pid, pid, start, start, sizeof code, 1, "spin"};
    memcpy(load.code, code, sizeof code);
    write(file, &header, sizeof header);
    write(file, &lines, sizeof lines);
    write(file, &load, sizeof load);

    ((void (*)(void))memory)();
}

// Computes, sleeps and makes a failing call, in a parent and its child. It has no C library, so that
// all of its frames can be named from this one small file. For x86-64.

static volatile unsigned long sink;

static inline long call(long number, long first, long second) {
    long result;
    __asm__ volatile("syscall" : "=a"(result) : "a"(number), "D"(first), "S"(second) : "rcx", "r11", "memory");
    return result;
}

__attribute__((noipa)) static void spin(void) {
    for (long i = 0; i < 6000000; i++) sink = sink * 3 + 1;
}

__attribute__((noipa)) static void descend(int depth) {
    if (depth) descend(depth - 1); else spin();
    sink++;
}

__attribute__((noipa)) static void nap(void) {
    long two_ms[] = {0, 2000000};
    call(35, (long)two_ms, 0);
    call(3, 99, 0);  // close(99)
}

// The call of `serve` is the last instruction of `run`, so its return address is that of `never_called`.
__attribute__((noipa, noreturn)) static void serve(void) {
    long child = call(57, 0, 0);
    for (int round = 0; round < 3; round++) {
        descend(2);
        if (child) nap();
    }
    if (child) __asm__ volatile("xor %%edx, %%edx; xor %%r10d, %%r10d; syscall" : : "a"(61), "D"(child), "S"(0) : "rcx", "rdx", "r10", "r11");
    for (;;) call(60, 0, 0);
}

__attribute__((noipa)) void run(void) { serve(); }
__attribute__((noipa)) void never_called(void) { sink = 0; }

__asm__(".globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined rip;"
        "xor %ebp, %ebp; call run; hlt; .cfi_endproc; .size _start, . - _start");

// Code whose debug information is easily misread. It is never run.

#define INLINE static inline __attribute__((always_inline))
#define REAL extern "C" __attribute__((noipa))

static volatile unsigned long sink;

// The linker drops `unused`, and leaves its DWARF at address 0. From there it covers all else.
INLINE void ghost() { asm volatile(".fill 16384, 1, 0x90"); }
REAL void unused() { ghost(); }

// The linker folds `red` and `paint_blue`.
INLINE void stir_red() { sink = sink * 3; }
REAL void red() { stir_red(); }
INLINE void stir_blue() { sink = sink * 3; }
REAL void paint_blue() { stir_blue(); }

// The address after the system call is in `count`.
INLINE void nap() { asm volatile("syscall"); }
INLINE void count() { sink = 1; }
REAL void work() {
    nap();
    count();
}

// GCC gives these no mangled names in the DWARF.
INLINE void weigh(int by) { sink = by + 100; }
REAL void lambdas() {
    auto light = [] { sink = 2; };
    auto heavy = [] { sink = 3; };
    light();
    heavy();
    weigh(4);
}
void (*volatile weigh_later)(int) = weigh;

extern "C" void save_disk(), save_net();

int main() {
    red();
    paint_blue();
    work();
    lambdas();
    weigh_later(5);
    save_disk();
    save_net();
}

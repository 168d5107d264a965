// Spends its time in inlined functions, under a call that is itself inlined.
// With an argument, it does so that many calls deep.

#include <stdlib.h>

#define INLINE static inline __attribute__((always_inline))
#define REAL __attribute__((noipa))

static volatile unsigned long sink;

INLINE unsigned long mix(unsigned long value) {
    for (int round = 0; round < 100; round++) sink = value = value * 31 + sink;
    return value;
}

INLINE unsigned long scramble(unsigned long value) {
    return mix(value) ^ sink;
}

REAL void hot(void) {
    // A local on the stack keeps the frame pointer in this leaf.
    volatile unsigned long turns = 400000;
    for (unsigned long turn = 0; turn < turns; turn++) sink = scramble(turn);
}

// The call is its last instruction, so the return address is already in `after`.
INLINE void before(void) {
    hot();
}

INLINE void after(void) {
    sink = 1;
}

REAL void descend(int levels) {
    if (levels > 0) {
        descend(levels - 1);
        sink = 2;
        return;
    }
    before();
    after();
}

int main(int count, char **words) {
    descend(count > 1 ? atoi(words[1]) : 0);
    return 0;
}

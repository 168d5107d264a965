// Spends its time under a frame that is too large for perf's default copy of the stack, or, given
// an argument, under more calls than perf follows by default.
static volatile unsigned long sink;

__attribute__((noinline)) void spin(void) {
    for (int i = 0; i < 100000000; i++) sink = sink * 3 + 1;
}

__attribute__((noinline)) void large_frame(void) {
    volatile char buffer[20000];
    // The kernel's copy would end at the first page that was never touched.
    for (int i = 0; i < 20000; i += 1000) buffer[i] = 1;
    spin();
    sink += buffer[0];
}

__attribute__((noinline)) void descend(int depth) {
    if (depth > 0) descend(depth - 1);
    else spin();
    sink++;
}

int main(int argc, char **argv) {
    if (argc > 1) descend(200);
    else large_frame();
    sink++;
}

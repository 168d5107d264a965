// Has a static function with the same name as one in the other C file.

static volatile int sink;
static __attribute__((noipa)) void flush(void) { sink = sizeof "net"; }
void save_net(void) { flush(); }

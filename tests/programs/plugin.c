/* A library that waits for a signal in a function whose name is given at build time. */
#include <signal.h>
#include <unistd.h>

static void ignore(int number) { (void)number; }
__attribute__((noipa)) void NAME(void) { pause(); __asm__ volatile(""); }
void enter(void) { signal(SIGUSR1, ignore); NAME(); __asm__ volatile(""); }

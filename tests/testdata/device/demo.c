// What the device tests debug. Its first argument may name a mode.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int work(int n);

static sigjmp_buf recovered;
static void recover(int signal) { siglongjmp(recovered, signal); }
void art_sigsegv_fault(void) {}

static int traced(void) {
  char text[4096] = "";
  FILE *status = fopen("/proc/self/status", "r");
  fread(text, 1, sizeof text - 1, status);
  fclose(status);
  return !strstr(text, "TracerPid:\t0");
}

// As ART does: wait for a debugger, survive a fault, and report one that is real.
static void app(void) {
  while (!traced())
    usleep(10000);
  signal(SIGSEGV, recover);
  if (!sigsetjmp(recovered, 1))
    *(volatile int *)0 = 1;
  work(7);
  art_sigsegv_fault();
}

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  if (!strcmp(mode, "app"))
    app();
  if (!strcmp(mode, "loop")) {
    signal(SIGHUP, SIG_IGN);
    for (int round = 0;; round++) {
      usleep(20000);
      work(round);
    }
  }
  if (!strcmp(mode, "late"))
    usleep(200000);
  for (int i = 1; i < argc; i++)
    printf("argument [%s]\n", argv[i]);
  printf("in %s with [%s]\n", getcwd(NULL, 0), getenv("GREETING"));
  fprintf(stderr, "to stderr\n");
  int result = work(21);
  char line[100];
  while (fgets(line, sizeof line, stdin))
    printf("read %s", line);
  return result;
}

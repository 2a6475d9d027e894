// Runs a command, and logs every path that it and its children look at or write.
//
//   tracer LOG COMMAND...
//
// trace.go defines the log. Where ptrace is not available, as under emulation, the command runs all the same and the log stays empty.
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <search.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

// The image has libcrypto, but not its headers.
typedef struct { uint64_t opaque[16]; } Sha256;
int SHA256_Init(Sha256 *), SHA256_Update(Sha256 *, const void *, size_t), SHA256_Final(unsigned char *, Sha256 *);

enum { Stat = 's', Read = 'r', Write = 'w', Open = 'o', OpenHow = 'h', MakeDir = 'm', ReadLink = 'l', None = -1 };

// The positions of a call's arguments. Open has its flags after the path.
static const struct Call { int number, action, directory, path; } calls[] = {
    {SYS_openat, Open, 0, 1},     {SYS_openat2, OpenHow, 0, 1}, {SYS_newfstatat, Stat, 0, 1}, {SYS_statx, Stat, 0, 1},
    {SYS_faccessat, Stat, 0, 1},  {SYS_faccessat2, Stat, 0, 1}, {SYS_readlinkat, ReadLink, 0, 1}, {SYS_chdir, Stat, None, 0},
    {SYS_execve, Read, None, 0},  {SYS_execveat, Read, 0, 1},   {SYS_mkdirat, MakeDir, 0, 1}, {SYS_unlinkat, Write, 0, 1},
    {SYS_renameat, Write, 2, 3},  {SYS_renameat2, Write, 2, 3}, {SYS_linkat, Read, 0, 1},     {SYS_linkat, Write, 2, 3},
    {SYS_symlinkat, Write, 1, 2}, {SYS_fchmodat, Write, 0, 1},  {SYS_utimensat, Write, 0, 1}, {SYS_truncate, Write, None, 0},
#ifdef SYS_open
    {SYS_open, Open, None, 0},    {SYS_creat, Write, None, 0},  {SYS_stat, Stat, None, 0},    {SYS_lstat, Stat, None, 0},
    {SYS_access, Stat, None, 0},  {SYS_readlink, ReadLink, None, 0}, {SYS_mkdir, MakeDir, None, 0}, {SYS_unlink, Write, None, 0},
    {SYS_rename, Write, None, 1}, {SYS_link, Read, None, 0},    {SYS_link, Write, None, 1},   {SYS_symlink, Write, None, 1},
    {SYS_chmod, Write, None, 0},
#endif
};
enum { CallCount = sizeof calls / sizeof *calls };

// These never change, and are most of what a compiler reads.
static const char *const constant[] = {"/usr/include/", "/usr/lib/", "/usr/share/", "/usr/bin/", "/opt/llvm/", "/lib/",
                                       "/etc/", "/proc/", "/sys/", "/dev/", "/tcb/tools/", "/tcb/session/"};

struct Seen {
  struct timespec changed;
  // The action, then the path.
  char key[];
};

static FILE *log_file;
static void *seen;

static void record(int action, const char *state, const char *path) { fprintf(log_file, "%c%c%s%c%s%c", action, 0, state, 0, path, 0); }

static void hash_file(const char *path, char *hex) {
  static char buffer[1 << 16];
  unsigned char sum[32];
  Sha256 hash;
  SHA256_Init(&hash);
  int file = open(path, O_RDONLY);
  for (ssize_t n; (n = read(file, buffer, sizeof buffer)) > 0;)
    SHA256_Update(&hash, buffer, n);
  close(file);
  SHA256_Final(sum, &hash);
  for (int i = 0; i < 32; ++i)
    sprintf(hex + 2 * i, "%02x", sum[i]);
}

// A sum, so that the order of the names does not count.
static void hash_names(const char *path, char *hex) {
  uint64_t total = 0, sum[4];
  DIR *directory = opendir(path);
  for (struct dirent *entry; directory && (entry = readdir(directory));) {
    if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
      continue;
    Sha256 hash;
    SHA256_Init(&hash);
    SHA256_Update(&hash, entry->d_name, strlen(entry->d_name));
    SHA256_Final((unsigned char *)sum, &hash);
    total += sum[0];
  }
  if (directory)
    closedir(directory);
  sprintf(hex, "dir %016lx", total);
}

static int compare(const void *a, const void *b) { return strcmp(((const struct Seen *)a)->key, ((const struct Seen *)b)->key); }

static void observe(int action, const char *path) {
  for (size_t i = 0; i < sizeof constant / sizeof *constant; ++i)
    if (!strncmp(path, constant[i], strlen(constant[i])))
      return;
  struct stat info = {0};
  int exists = !stat(path, &info);
  if (action == MakeDir)
    action = exists ? Stat : Write;
  if (action == ReadLink)
    action = Stat;
  struct Seen *entry = malloc(sizeof *entry + strlen(path) + 2);
  entry->changed = info.st_ctim;
  sprintf(entry->key, "%c%s", action, path);
  if (*(struct Seen **)tsearch(entry, &seen, compare) != entry) {
    free(entry);
    return;
  }
  char state[80];
  strcpy(state, !exists ? "none" : S_ISDIR(info.st_mode) ? "dir" : "file");
  if (action == Read && S_ISREG(info.st_mode))
    hash_file(path, state);
  else if (action == Read && S_ISDIR(info.st_mode))
    hash_names(path, state);
  record(action, state, path);
}

// A file that was changed and changed back has its old hash again, but the command may have read what lay between.
static void report_changed(const void *node, VISIT visit, int depth) {
  const struct Seen *entry = *(const struct Seen *const *)node;
  struct stat info;
  if ((visit == leaf || visit == postorder) && entry->key[0] == Read && !stat(entry->key + 1, &info) && S_ISREG(info.st_mode) &&
      memcmp(&info.st_ctim, &entry->changed, sizeof entry->changed))
    record(Read, "changed", entry->key + 1);
}

// A read stops at the first page that is not mapped, and gives what came before it.
static int peek(pid_t pid, uint64_t address, void *to, size_t size) {
  size_t first = 4096 - address % 4096 < size ? 4096 - address % 4096 : size;
  struct iovec local = {to, size}, remote[] = {{(void *)address, first}, {(void *)(address + first), size - first}};
  return process_vm_readv(pid, &local, 1, remote, 2, 0) > 0;
}

// Returns whether the call could be examined.
static int examine(pid_t pid, const struct Call *call, const uint64_t *args) {
  char name[PATH_MAX + 1] = "", link[64], path[2 * PATH_MAX + 2] = "";
  if (!args[call->path])
    return 1;
  if (!peek(pid, args[call->path], name, PATH_MAX))
    return 0;
  if (!name[0])
    return 1;
  if (name[0] != '/') {
    if (call->directory == None || (int)args[call->directory] == AT_FDCWD)
      sprintf(link, "/proc/%d/cwd", pid);
    else
      sprintf(link, "/proc/%d/fd/%d", pid, (int)args[call->directory]);
    if (readlink(link, path, PATH_MAX) < 0)
      return 0;
    strcat(path, "/");
  }
  strcat(path, name);
  if (call->action != Open && call->action != OpenHow) {
    observe(call->action, path);
    return 1;
  }
  uint64_t flags = args[call->path + 1];
  if (call->action == OpenHow && !peek(pid, flags, &flags, sizeof flags))
    return 0;
  if (flags & O_PATH || (flags & O_TMPFILE) == O_TMPFILE)
    observe(Stat, path);
  else if (!(flags & (O_TRUNC | O_EXCL)))
    observe(Read, path);
  if (flags & (O_ACCMODE | O_CREAT) && (flags & O_TMPFILE) != O_TMPFILE)
    observe(Write, path);
  return 1;
}

#define LOAD(field) (struct sock_filter) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS(test, value, skip) (struct sock_filter) BPF_JUMP(BPF_JMP | test | BPF_K, value, 0, skip)
#define RETURN(action) (struct sock_filter) BPF_STMT(BPF_RET | BPF_K, action)

// Only the listed calls stop the command. Each stop costs it a turn on a busy machine, so two frequent kinds are let through:
// fstat, which glibc spells as newfstatat, and a compiler's readlink, which only names a file that it has opened.
static int install_filter(int is_compiler) {
  struct sock_filter code[2 * CallCount + 7] = {
      LOAD(nr), UNLESS(BPF_JEQ, SYS_newfstatat, 4), LOAD(args[3]), UNLESS(BPF_JSET, AT_EMPTY_PATH, 1), RETURN(SECCOMP_RET_ALLOW), RETURN(SECCOMP_RET_TRACE)};
  int length = 6;
  for (int i = 0; i < CallCount; ++i) {
    code[length++] = UNLESS(BPF_JEQ, calls[i].number, 1);
    code[length++] = RETURN(is_compiler && calls[i].action == ReadLink ? SECCOMP_RET_ALLOW : SECCOMP_RET_TRACE);
  }
  code[length++] = RETURN(SECCOMP_RET_ALLOW);
  struct sock_fprog filter = {length, code};
  return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

int main(int argc, char **argv) {
  log_file = fopen(argv[1], "we");
  pid_t child = fork();
  if (!child) {
    if (!ptrace(PTRACE_TRACEME, 0, 0, 0) && !raise(SIGSTOP))
      install_filter(strstr(argv[2], "/bin/clang") != 0);
    execvp(argv[2], argv + 2);
    perror(argv[2]);
    _exit(127);
  }
  int status = 0, started = 0, examined = 0, missed = 0;
  for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0 && (pid != child || WIFSTOPPED(status));) {
    if (!WIFSTOPPED(status))
      continue;
    if (!started++)
      ptrace(PTRACE_SETOPTIONS, pid, 0,
             PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL);
    struct __ptrace_syscall_info info;
    int event = status >> 16;
    if (event == PTRACE_EVENT_SECCOMP && ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof info, &info) > 0) {
      examined = 1;
      for (int i = 0; i < CallCount; ++i)
        if ((uint64_t)calls[i].number == info.seccomp.nr && !examine(pid, &calls[i], info.seccomp.args))
          missed = 1;
    }
    ptrace(PTRACE_CONT, pid, 0, event || WSTOPSIG(status) == SIGSTOP ? 0 : WSTOPSIG(status));
  }
  twalk(seen, report_changed);
  if (examined && !missed)
    record('e', "", "");
  if (fclose(log_file))
    truncate(argv[1], 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

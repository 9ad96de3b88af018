// Process 1 of the guest that run-avx512 boots. Runs the NUL-separated command in /command from
// /work, then powers off. Serial ports: 0 kernel log, 1 program output, 2 exit status.

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/io.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

// The kernel panics when process 1 exits, and the host then shows the kernel log.
static void require(int ok, const char* what) {
  if (ok) return;
  perror(what);
  tcdrain(STDERR_FILENO);
  exit(EXIT_FAILURE);
}

static int open_serial(const char* path) {
  const int port = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
  struct termios mode;
  require(port >= 0 && tcgetattr(port, &mode) == 0, path);
  cfmakeraw(&mode);
  cfsetspeed(&mode, B115200);
  require(tcsetattr(port, TCSANOW, &mode) == 0, path);
  return port;
}

static char** read_command(void) {
  FILE* file = fopen("/command", "re");
  require(file != NULL, "/command");
  char** words = NULL;
  for (size_t count = 0;; ++count) {
    words = realloc(words, (count + 1) * sizeof *words);
    require(words != NULL, "realloc");
    words[count] = NULL;
    size_t capacity = 0;
    if (getdelim(&words[count], &capacity, '\0', file) < 0) {
      words[count] = NULL;
      return words;
    }
  }
}

// Returns the exit status as a shell reports it.
static int run(char** command, int output) {
  const pid_t child = fork();
  require(child >= 0, "fork");
  if (child == 0) {
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execv(command[0], command);
    dprintf(output, "run-avx512: cannot run %s (is it statically linked?): %m\n", command[0]);
    _exit(126);
  }
  int status = 0;
  require(waitpid(child, &status, 0) == child, "waitpid");
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  dprintf(output, "run-avx512: %s: %s\n", command[0], strsignal(WTERMSIG(status)));
  return 128 + WTERMSIG(status);
}

// Bochs quits when this word is written to its shutdown port.
static void power_off(void) {
  enum { kShutdownPort = 0x8900 };
  require(ioperm(kShutdownPort, 1, 1) == 0, "ioperm");
  for (const char* letter = "Shutdown"; *letter; ++letter) outb(*letter, kShutdownPort);
}

int main(void) {
  // Without this check, a program that dispatches at run time would pass on its AVX2 kernels.
  errno = ENOTSUP;
  require(__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
              __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"),
          "AVX-512");
  require(mount("dev", "/dev", "devtmpfs", 0, NULL) == 0, "/dev");
  require(mount("proc", "/proc", "proc", 0, NULL) == 0, "/proc");
  require(mount("sys", "/sys", "sysfs", 0, NULL) == 0, "/sys");
  require(chdir("/work") == 0, "/work");

  const int output = open_serial("/dev/ttyS1");
  const int report = open_serial("/dev/ttyS2");
  const int status = run(read_command(), output);
  tcdrain(output);
  dprintf(report, "%d\n", status);
  tcdrain(report);
  power_off();
}

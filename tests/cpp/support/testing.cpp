#include "support/testing.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace lanewise::test {

void on_each_isa(const std::function<void()>& body) {
  for (const Isa isa : options().isas) {
    const ScopedIsa selected(isa);
    INFO("ISA: ", std::string(to_string(isa)));
    body();
  }
}

Status thrown_by(const std::function<void()>& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.status();
  }
  return {};
}

void check_failure(const Status& status, ErrorCode code, const std::string& cause) {
  INFO("expected '", cause, "' in '", status.error_description(), "'");
  CHECK(status.error_code() == code);
  CHECK(status.error_description().find(cause) != std::string::npos);
}

bool holds_in_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    // Whatever happens, the child must not go on to report, or to run the other tests.
    for (const int number : {SIGABRT, SIGSEGV}) std::signal(number, SIG_DFL);
    alarm(60);
    _exit([&]() noexcept { return body(); }() ? 0 : 1);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace lanewise::test

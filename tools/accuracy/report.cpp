#include <cstdio>

#include "checks.h"

namespace accuracy {

bool report(const Isas& isas, Function function, const char* check,
            const std::vector<Worst>& worst) {
  const Rule& rule = rule_of(function);
  bool passed = true;
  std::printf("%-16s%-15s", rule.name, check);
  for (size_t i = 0; i < isas.size(); ++i) {
    std::printf("  %s %.2f", isas[i].name, std::ceil(worst[i].error * 100) / 100);
    if (worst[i].error > rule.bound) {
      std::printf(" FAILED at (%a, %a)", worst[i].first, worst[i].second);
      passed = false;
    }
  }
  std::printf("\n");
  std::fflush(stdout);
  return passed;
}

}  // namespace accuracy

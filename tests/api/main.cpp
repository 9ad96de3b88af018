// Uses the whole public C++ API through lanewise.h alone, as a user's program would. If a change to
// the library needs an existing line here to change, it breaks such programs.
//
// test_cpp_api.py builds it against the installed package, in one piece to keep that quick.

#include "kernels.h"
#include "layers.h"
#include "models.h"
#include "primitives.h"
#include "tensors.h"

int main() {
  tensors::use_all();
  kernels::use_all();
  layers::use_all();
  models::use_all();
  primitives::use_all();
  std::puts("ok");
}

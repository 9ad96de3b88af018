#pragma once

// Maths functions on Vec<float> and Vec<double>. Each states its range and its error bound, which
// holds with and without FMA. Zeros, infinities and NaN give what C99 gives, and a lane's result
// never depends on its neighbours. docs/accuracy.md has the errors measured.

#include "simd/math/exp.h"
#include "simd/math/log.h"

#pragma once

// Maths functions on Vec<float> and Vec<double>. Each states its range and its error bound, which
// holds with and without FMA. Zeros, infinities and NaN give what C99 gives, and a lane's result
// never depends on its neighbours. docs/accuracy.md has the errors measured.

#include "simd/math/activations.h"
#include "simd/math/coarse_exp.h"
#include "simd/math/erf.h"
#include "simd/math/exp.h"
#include "simd/math/inverse_trig.h"
#include "simd/math/log.h"
#include "simd/math/ndtr.h"
#include "simd/math/power.h"
#include "simd/math/sigmoid.h"
#include "simd/math/trig.h"

#pragma once

#include "lanewise/export.h"

/// Exported for the Python extension alone: no part of the API, and free to change.
#define LANEWISE_INTERNAL LANEWISE_API

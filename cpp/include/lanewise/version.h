#pragma once

/// The one place that states the version: CMake and the Python package read it from here.
#define LANEWISE_VERSION "0.2.0"

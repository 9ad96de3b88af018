#pragma once

// The contents of tests/data/acl, which embed_acl_vectors.py compiles in.

#include <cstdint>
#include <string_view>
#include <vector>

#include "lanewise/activation_layer_info.h"
#include "lanewise/convert_policy.h"
#include "lanewise/data_type.h"
#include "lanewise/tensor_shape.h"

namespace lanewise::test {

struct AclTensor {
  std::string_view role;
  DataType type;
  TensorShape shape;
  struct {
    float scale;
    int32_t zero_point;
  } quantization;
  std::string_view data;  ///< Empty outside `acl_cases`.
};

struct AclCase {
  std::string_view name;
  std::string_view op;
  std::string_view tag;
  ActivationLayerInfo activation;
  ConvertPolicy policy;
  std::vector<AclTensor> tensors;
};

std::vector<AclCase> acl_cases();
std::vector<AclCase> acl_refusals();
std::vector<AclCase> acl_surprising_acceptances();

}  // namespace lanewise::test

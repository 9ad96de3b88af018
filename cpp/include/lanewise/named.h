#pragma once

#include <string>
#include <utility>

#include "lanewise/export.h"

namespace lanewise {

/// Something that is known by its name.
class LANEWISE_API Named {
 public:
  explicit Named(std::string name) : name_(std::move(name)) {}
  virtual ~Named() = default;

  const std::string& name() const { return name_; }
  virtual std::string ToString() const { return name_; }

 protected:
  Named(const Named&) = default;
  Named& operator=(const Named&) = default;

 private:
  std::string name_;
};

}  // namespace lanewise

#include "lanewise/primitive.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <typeinfo>

#include "core/errors.h"
#include "core/list_text.h"
#include "registry/fingerprint.h"

// RunComputeFunction is in ops/run/run_primitive.cpp, beside the code that runs primitives.

namespace lanewise {
namespace {

void require_value(const std::string& op, const std::string& name, const ValuePtr& value) {
  if (!value) throw Error(invalid_value(op, "expected a value for attribute ", name, ", got null"));
}

}  // namespace

Primitive::Id::Id() {
  static std::atomic<uint64_t> next{1};
  value = next.fetch_add(1, std::memory_order_relaxed);
}

Primitive::Primitive(const std::string& name, bool is_base, PrimType prim_type)
    : Named(name), prim_type_(prim_type), is_base_(is_base) {}

Primitive::Primitive(const std::string& name, std::initializer_list<Attribute> attributes)
    : Primitive(name) {
  for (const Attribute& attribute : attributes) {
    if (HasAttr(attribute.name)) {
      throw Error(
          invalid_value(name, "expected one value for attribute ", attribute.name, ", got two"));
    }
    set_attr(attribute.name, attribute.value);
  }
}

PrimitivePtr Primitive::Clone() { return std::make_shared<Primitive>(*this); }

ValuePtr Primitive::GetAttr(const std::string& attrName) const {
  const auto found = attrs_.find(attrName);
  return found != attrs_.end() ? found->second : nullptr;
}

const Value& Primitive::RequireAttr(const std::string& attrName, Value::Kind kind) const {
  const auto found = attrs_.find(attrName);
  if (found == attrs_.end()) {
    throw Error(invalid_value(name(), "expected ", kind, " for attribute ", attrName, ", got ",
                              HasAttr() ? "only " + GetAttrsText() : "no attributes"));
  }
  const Value& value = *found->second;
  const bool widens = kind == Value::Kind::FLOAT && value.kind() == Value::Kind::INTEGER;
  if (value.kind() != kind && !widens) {
    throw Error(invalid_type(name(), "expected ", kind, " for attribute ", attrName, ", got ",
                             value.kind(), ": ", value.ToString()));
  }
  return value;
}

std::string Primitive::GetAttrsText() const {
  const auto show = [](const auto* entry) {
    return entry->first + "=" + entry->second->ToString();
  };
  return attrs_.empty() ? "" : "[" + list_text(sorted(attrs_), show) + "]";
}

Primitive& Primitive::AddAttr(const std::string& name, const ValuePtr& attr) {
  set_attr(name, attr);
  if (is_recording_) evaluate_added_attrs_[name] = attr;
  return *this;
}

Primitive& Primitive::SetAttrs(const AttrMap& attrs) {
  for (const auto& [key, value] : attrs) require_value(name(), key, value);
  for (const auto& [key, value] : attrs) attrs_[key] = value;
  return *this;
}

void Primitive::set_attr(const std::string& attrName, const ValuePtr& attr) {
  require_value(name(), attrName, attr);
  attrs_[attrName] = attr;
}

Primitive& Primitive::DelAttr(const std::string& name) {
  // A replay must not bring it back.
  if (is_recording_) evaluate_added_attrs_.erase(name);
  attrs_.erase(name);
  return *this;
}

void Primitive::BeginRecordAddAttr() {
  evaluate_added_attrs_.clear();
  is_recording_ = true;
}

void Primitive::set_evaluate_added_attrs(const AttrMap& attrs) {
  SetAttrs(attrs);
  evaluate_added_attrs_ = attrs;
}

bool Primitive::operator==(const Primitive& other) const {
  const auto is_shared = [&](const AttrMap::value_type& entry) {
    const ValuePtr theirs = other.GetAttr(entry.first);
    return theirs && *theirs == *entry.second;
  };
  return typeid(*this) == typeid(other) && name() == other.name() && provider_ == other.provider_ &&
         attrs_.size() == other.attrs_.size() &&
         std::all_of(attrs_.begin(), attrs_.end(), is_shared);
}

size_t Primitive::hash() const {
  Fingerprint fingerprint(Fingerprint::kEnoughToHash);
  fingerprint.add_text(name());
  fingerprint.add_text(provider_);
  fingerprint.add(attrs_);
  return std::hash<std::string>()(fingerprint.bytes());
}

}  // namespace lanewise

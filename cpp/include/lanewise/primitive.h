#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "lanewise/export.h"
#include "lanewise/named.h"
#include "lanewise/status.h"
#include "lanewise/value.h"

namespace lanewise {

class Primitive;
using PrimitivePtr = std::shared_ptr<Primitive>;
using AttrMap = std::unordered_map<std::string, ValuePtr>;
/// The result and the arguments of Primitive::RunComputeFunction.
using BaseRef = ValuePtr;
using VectorRef = ValuePtrList;

/// Where an operator's rules come from.
enum PrimType {
  kPrimTypeBuiltIn,     ///< Lanewise itself.
  kPrimTypePyInfer,     ///< Its shape rule is in Python.
  kPrimTypeUserCustom,  ///< A user registered it, from either language.
  kPrimTypePyCheck,     ///< Its shape rule is in C++, with a check in Python.
};

/// One parameter of a primitive, as DoSignaturePrimitive reads it.
struct Signature {
  static constexpr int kNoGroup = -1;

  std::string name;
  /// Arguments of one group are cast to their common type.
  int type_group = kNoGroup;
  /// A tensor, bool, integer or float for an argument that is left out; null if it is required.
  ValuePtr default_value = nullptr;
};

/// A name with whatever a Value is made of: `{"axis", 1}`, `{"axes", {2, 0, 1}}`, or
/// `{"q", QuantizationInfo(0.5f), DataType::QASYMM8}`.
struct Attribute {
  template <class First, class... Rest,
            std::enable_if_t<std::is_constructible_v<Value, const First&, const Rest&...>, int> = 0>
  Attribute(std::string key, const First& first, const Rest&... rest)
      : name(std::move(key)), value(MakeValue(first, rest...)) {}
  template <class T>
  Attribute(std::string key, std::initializer_list<T> items)
      : Attribute(std::move(key), std::vector<T>(items)) {}
  Attribute(std::string key, ValuePtr content) : name(std::move(key)), value(std::move(content)) {}

  std::string name;
  ValuePtr value;
};

/// The description of an operation: the name of a registered operator, and attributes.
///
/// It holds no data and no code. See run_primitive.h for what can be done with one. Many threads
/// may read a primitive at once, provided that none changes it.
class LANEWISE_API Primitive : public Named {
 public:
  explicit Primitive(const std::string& name, bool is_base = true,
                     PrimType prim_type = kPrimTypeBuiltIn);
  /// Throws Error for a null value, and for a name that is given twice.
  Primitive(const std::string& name, std::initializer_list<Attribute> attributes);
  /// These would otherwise be read as `is_base`. See `set_provider` and `set_prim_type`.
  template <class T, std::enable_if_t<std::is_pointer_v<T> || std::is_same_v<T, PrimType>, int> = 0>
  Primitive(const std::string& name, T is_base) = delete;
  /// A copy keeps every attribute and flag, and has an id of its own.
  Primitive(const Primitive& prim) = default;
  Primitive& operator=(const Primitive& prim) = default;
  ~Primitive() override = default;

  /// Lanewise works on clones. A subclass that does not override this is cloned as its base.
  virtual PrimitivePtr Clone();

  /// The name.
  std::string ToString() const override { return name(); }
  /// Unique in the process.
  uint64_t id() const { return id_.value; }

  /// Whose operator of this name to use. Empty, the default, means the only one that has any.
  const std::string& provider() const { return provider_; }
  void set_provider(const std::string& provider) { provider_ = provider; }
  /// A label that errors carry.
  std::string instance_name() const { return instance_name_; }
  void set_instance_name(const std::string& s) { instance_name_ = s; }

  /// Null if there is no such attribute.
  ValuePtr GetAttr(const std::string& attrName) const;
  /// Throws an Error that names the operator and the attribute, unless it is there and reads as
  /// this kind.
  const Value& RequireAttr(const std::string& attrName, Value::Kind kind) const;
  const AttrMap& attrs() const { return attrs_; }
  bool HasAttr() const { return !attrs_.empty(); }
  bool HasAttr(const std::string& attrName) const { return attrs_.count(attrName) != 0; }
  /// "[a=1, b=relu]", sorted by name; empty without attributes.
  std::string GetAttrsText() const;

  /// These add or replace attributes, and throw Error for a null value. AddAttr alone is recorded.
  Primitive& AddAttr(const std::string& name, const ValuePtr& attr);
  Primitive& SetAttrs(const AttrMap& attrs);
  void set_attr(const std::string& attrName, const ValuePtr& attr);
  /// These do nothing if there is no such attribute.
  Primitive& DelAttr(const std::string& name);
  void EraseAttr(const std::string& attrName) { DelAttr(attrName); }

  /// Clears the record, and from now on adds to it what AddAttr is given. Inference records, so
  /// that a hit in its cache can add the same attributes again.
  void BeginRecordAddAttr();
  void EndRecordAddAttr() { is_recording_ = false; }
  const AttrMap& evaluate_added_attrs() const { return evaluate_added_attrs_; }
  /// Adds the attributes, and makes them the record.
  void set_evaluate_added_attrs(const AttrMap& attrs);

  PrimType prim_type() const { return prim_type_; }
  void set_prim_type(PrimType t) { prim_type_ = t; }
  /// Whether its rules may call Python, and so belong on the calling thread.
  bool HasPyEvaluator() const { return prim_type_ == kPrimTypePyInfer || IsCustomPrim(); }
  bool IsCustomPrim() const { return prim_type_ == kPrimTypeUserCustom; }
  /// False if it has a gradient function of its own. Lanewise only carries this flag.
  bool is_base() const { return is_base_; }

  /// Whether a graph may evaluate it once, when it is inferred.
  bool is_const_prim() const { return is_const_prim_; }
  void set_const_prim(bool is_const_prim) { is_const_prim_ = is_const_prim; }
  /// The inputs whose values inference may see, besides those that the operator asks for.
  const std::vector<size_t>& get_const_input_indexes() const { return const_input_indexes_; }
  void set_const_input_indexes(const std::vector<size_t>& const_input_indexes) {
    const_input_indexes_ = const_input_indexes;
  }

  /// Whether a DoSignaturePrimitive applies `signatures()`.
  bool has_signature() const { return has_signature_; }
  void set_has_signature(bool has_signature) { has_signature_ = has_signature; }
  const std::vector<Signature>& signatures() const { return signatures_; }
  /// Also sets has_signature.
  void set_signatures(const std::vector<Signature>& signatures) {
    signatures_ = signatures;
    has_signature_ = true;
  }

  /// Runs the operator on tensors or numbers. Gives a tensor, a sequence of several, or null if
  /// no kernel is registered. Throws Error for arguments that the operator refuses. A number is
  /// weak, as a Python scalar is in NumPy: it takes the type of the tensors it is promoted with.
  virtual BaseRef RunComputeFunction(const VectorRef& args) const;

  /// By class, name, provider and attributes.
  virtual bool operator==(const Primitive& other) const;
  bool operator!=(const Primitive& other) const { return !(*this == other); }
  size_t hash() const;

 private:
  /// Never copied.
  struct LANEWISE_API Id {
    Id();
    Id(const Id& /*other*/) : Id() {}
    Id& operator=(const Id& /*other*/) { return *this; }  // NOLINT(cert-oop54-cpp)
    ~Id() = default;

    uint64_t value;
  };

  Id id_;
  std::string provider_;
  std::string instance_name_;
  AttrMap attrs_;
  AttrMap evaluate_added_attrs_;
  std::vector<size_t> const_input_indexes_;
  std::vector<Signature> signatures_;
  PrimType prim_type_;
  bool is_base_;
  bool is_const_prim_ = false;
  bool has_signature_ = false;
  bool is_recording_ = false;
};

}  // namespace lanewise

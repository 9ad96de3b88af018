#include "model/onnx/importer.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "lanewise/registry.h"
#include "model/ir/printable.h"
#include "model/ir/sort_nodes.h"
#include "model/onnx/fields.h"
#include "model/onnx/signature.h"
#include "model/onnx/value_reader.h"

namespace lanewise::onnx {
namespace {

using Opsets = std::unordered_map<std::string_view, int64_t>;

std::string_view domain_from(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

std::string qualified(std::string_view domain, std::string_view type) {
  return std::string(domain) + (domain.empty() ? "" : ".") + std::string(type);
}

struct Scope;

/// An AttributeProto, and where the names in a graph that it holds are looked up.
struct GivenAttribute {
  Message message;
  const Scope* scope;
};

using GivenAttributes = std::map<std::string_view, GivenAttribute>;

/// The names of one graph, or of one call of a function.
struct Scope {
  const Scope* outer;
  const Opsets& opsets;
  /// Of the call. Null outside a function.
  const GivenAttributes* arguments;
  int depth;
  std::unordered_map<std::string_view, ValueId> values = {};
};

// NOLINTBEGIN(misc-no-recursion): Limits bounds the depth.
class Importer {
 public:
  explicit Importer(ModelFiles& files)
      : files_(files), limits_(files.model().size()), values_(files, limits_, lacks_) {}

  Description import() {
    const Message model(files_.model());
    const std::optional<Message> graph = model.message(ModelProto::kGraph);
    if (!graph) bad_file("an ONNX model, got a truncated or corrupt file: it has no graph");
    model.for_each_message(ModelProto::kFunctions, [this](const Message& function) {
      limits_.count_items();
      functions_[{domain_from(function.text(FunctionProto::kDomain)),
                  function.text(FunctionProto::kName), function.text(FunctionProto::kOverload)}] =
          function;
    });
    const Opsets opsets = opsets_in(model, ModelProto::kOpsetImport, {});
    if (opsets.empty()) bad_file("an ONNX model, got a truncated or corrupt file: it has no opset");
    read_metadata(model, *graph);
    Body main = read_graph(*graph, {nullptr, opsets, nullptr, 0});
    result_.network.main = std::move(main);
    refuse_training();
    refuse_other_uses_of_nibbles();
    result_.lacking = lacks_.lines();
    result_.digest = files_.digest();
    return std::move(result_);
  }

 private:
  Network& network() { return result_.network; }

  Opsets opsets_in(const Message& holder, unsigned field, Opsets opsets) {
    holder.for_each_message(field, [&](const Message& opset) {
      limits_.count_items();
      opsets[domain_from(opset.text(OpsetProto::kDomain))] = opset.integer(OpsetProto::kVersion);
    });
    return opsets;
  }

  void read_metadata(const Message& model, const Message& graph) {
    ModelMetadata& metadata = result_.metadata;
    metadata.producer_name = model.text(ModelProto::kProducerName);
    metadata.domain = model.text(ModelProto::kDomain);
    metadata.description = model.text(ModelProto::kDocString);
    metadata.version = model.integer(ModelProto::kModelVersion);
    metadata.graph_name = graph.text(GraphProto::kName);
    metadata.graph_description = graph.text(GraphProto::kDocString);
    model.for_each_message(ModelProto::kMetadataProps, [&](const Message& entry) {
      limits_.count_items();
      metadata.custom[std::string(entry.text(EntryProto::kKey))] = entry.text(EntryProto::kValue);
    });
  }

  ValueId define(Scope& scope, std::string_view name) {
    limits_.count_items();
    if (name.empty()) return kAbsent;
    if (!scope.values.emplace(name, network().value_count()).second)
      bad_file("one definition of each value, got two of ", in_quotes(name));
    return network().add_value();
  }

  ValueId look_up(const Scope& scope, std::string_view name) {
    limits_.count_items();
    if (name.empty()) return kAbsent;
    for (const Scope* each = &scope; each != nullptr; each = each->outer) {
      if (const auto found = each->values.find(name); found != each->values.end())
        return found->second;
    }
    bad_file("a definition of each value that is read, got none of ", in_quotes(name));
  }

  ModelPort port_from(const Message& info, const char* role) {
    limits_.count_items();
    std::string lacking;
    ModelPort port = read_port(info, lacking);
    limits_.count_items(port.extent_names.size());
    if (port.name.empty()) bad_file("a name for each ", role, ", got none");
    if (!lacking.empty()) lacks_.add("type " + lacking, role + (" " + in_quotes(port.name)));
    return port;
  }

  void read_initializers(const Message& graph, Scope& scope) {
    graph.for_each_message(GraphProto::kInitializer, [&](const Message& tensor) {
      const std::string_view name = tensor.text(TensorProto::kName);
      const ValueId value = define(scope, name);
      if (value == kAbsent) return;
      const int64_t code = tensor.integer(TensorProto::kDataType);
      if (has_nibbles(code)) nibbles_.emplace(value, code);
      network().constants[value] = {has_nibbles(code) ? values_.tensor(tensor)
                                                      : values_.tensor(tensor, [name] {
                                                          return "initializer " + in_quotes(name);
                                                        })};
    });
    graph.for_each_message(GraphProto::kSparseInitializer, [&](const Message& sparse) {
      const std::string_view name =
          sparse.message(SparseTensorProto::kValues).value_or(Message()).text(TensorProto::kName);
      define(scope, name);
      lacks_.add("type sparse tensor", "initializer " + in_quotes(name));
    });
  }

  Body read_graph(const Message& graph, Scope scope) {
    const bool is_main = scope.depth == 0;
    Body body;
    read_initializers(graph, scope);
    const size_t initialized = network().value_count();
    graph.for_each_message(GraphProto::kInput, [&](const Message& info) {
      ModelPort port = port_from(info, "input");
      const std::string_view name = info.text(ValueInfoProto::kName);
      const auto known = scope.values.find(name);
      if (known != scope.values.end() && known->second < initialized) {
        if (is_main) result_.optional_inputs.emplace_back(std::move(port), known->second);
        return;
      }
      body.inputs.push_back(define(scope, name));
      if (is_main) result_.inputs.push_back(std::move(port));
    });
    read_nodes(graph, GraphProto::kNode, scope, body);
    graph.for_each_message(GraphProto::kOutput, [&](const Message& info) {
      ModelPort port = port_from(info, "output");
      body.outputs.push_back(look_up(scope, port.name));
      if (body.outputs.back() == kAbsent) bad_file("a value for output ", in_quotes(port.name));
      body.declared.push_back(port.desc);
      if (is_main) result_.outputs.push_back(std::move(port));
    });
    sort_nodes(body);
    return body;
  }

  void read_nodes(const Message& holder, unsigned field, Scope& scope, Body& body) {
    Limits::check_depth(scope.depth);
    // Some tools write nodes out of order, so all are named first.
    holder.for_each_message(field, [&](const Message& node) {
      limits_.count_node();
      node.for_each_text(NodeProto::kOutput, [&](std::string_view name) { define(scope, name); });
    });
    holder.for_each_message(field, [&](const Message& node) { read_node(node, scope, body); });
  }

  /// With references to a function's own attributes replaced.
  GivenAttributes attributes_of(const Message& holder, unsigned field, const Scope& scope) {
    GivenAttributes given;
    holder.for_each_message(field, [&](const Message& attribute) {
      limits_.count_items();
      const std::string_view name = attribute.text(AttributeProto::kName);
      const std::string_view reference = attribute.text(AttributeProto::kRefAttrName);
      GivenAttribute source{attribute, &scope};
      if (!reference.empty()) {
        if (scope.arguments == nullptr) bad_file("a reference to an attribute only in a function");
        const auto found = scope.arguments->find(reference);
        if (found == scope.arguments->end()) return;
        source = found->second;
        limits_.count_inlined(source.message.bytes().size());
      }
      if (!given.emplace(name, source).second)
        bad_file("each attribute of a node once, got ", in_quotes(name), " twice");
    });
    return given;
  }

  /// Those that are absent at the end are dropped, unless their number matters, as a Split's does.
  std::vector<ValueId> values_in(const Message& node, unsigned field, const Scope& scope,
                                 bool keeps_all) {
    std::vector<ValueId> values;
    node.for_each_text(field,
                       [&](std::string_view name) { values.push_back(look_up(scope, name)); });
    while (!keeps_all && !values.empty() && values.back() == kAbsent) values.pop_back();
    return values;
  }

  void read_node(const Message& message, const Scope& scope, Body& body) {
    const std::string_view domain = domain_from(message.text(NodeProto::kDomain));
    const std::string_view type = message.text(NodeProto::kOpType);
    const auto primitive = std::make_shared<Primitive>(std::string(type));
    primitive->set_instance_name(std::string(message.text(NodeProto::kName)));
    ModelNode node{primitive, nullptr, {}, {}};
    const GivenAttributes given = attributes_of(message, NodeProto::kAttribute, scope);

    const std::string name = qualified(domain, type);
    // A dot in a type must not pass for a domain.
    const OnnxOp* op = type.find('.') == std::string_view::npos ? find_op(name) : nullptr;
    node.inputs = values_in(message, NodeProto::kInput, scope, false);
    node.outputs = values_in(message, NodeProto::kOutput, scope,
                             op != nullptr && most_outputs(*op) == SIZE_MAX);
    const auto function = functions_.find({domain, type, message.text(NodeProto::kOverload)});
    if (function != functions_.end() && (op == nullptr || !domain.empty()))
      return inline_function(function->second, node, given, scope, body);

    ++result_.operators[name];
    if (op != nullptr) return add_known(*op, std::move(node), *primitive, given, scope, body);
    const std::vector<std::string> providers = providers_of(primitive->name());
    if (domain.empty() || std::count(providers.begin(), providers.end(), domain) == 0)
      return lacks_.add("operator " + printable(name), node);
    primitive->set_provider(std::string(domain));
    add_custom(std::move(node), *primitive, given, body);
  }

  void inline_function(const Message& function, const ModelNode& call, GivenAttributes arguments,
                       const Scope& caller, Body& body) {
    limits_.count_inlined(function.bytes().size());
    const Opsets opsets = opsets_in(function, FunctionProto::kOpsetImport, caller.opsets);
    limits_.count_items(opsets.size());
    const Scope empty{nullptr, opsets, nullptr, caller.depth + 1};
    const GivenAttributes defaults = attributes_of(function, FunctionProto::kAttributeProto, empty);
    GivenAttributes unknown = arguments;
    function.for_each_text(FunctionProto::kAttribute, [&](std::string_view name) {
      limits_.count_items();
      unknown.erase(name);
    });
    for (const auto& [name, value] : defaults) unknown.erase(name);
    for (const auto& [name, value] : unknown) lacks_.add_attribute(name, call);
    arguments.insert(defaults.begin(), defaults.end());

    Scope scope{nullptr, opsets, &arguments, caller.depth + 1};
    size_t inputs = 0;
    function.for_each_text(FunctionProto::kInput, [&](std::string_view name) {
      limits_.count_items();
      scope.values[name] = call.input(inputs++);
    });
    read_nodes(function, FunctionProto::kNode, scope, body);
    size_t outputs = 0;
    function.for_each_text(FunctionProto::kOutput, [&](std::string_view name) {
      const ValueId value = look_up(scope, name);
      const ValueId result = outputs < call.outputs.size() ? call.outputs[outputs] : kAbsent;
      ++outputs;
      if (result == kAbsent) return;
      if (value == kAbsent) bad_file("a value for each output of ", call.label());
      body.nodes.push_back({call.primitive, find_op("Identity")->lower, {value}, {result}});
    });
    if (call.inputs.size() > inputs || call.outputs.size() > outputs)
      bad_file("no more inputs and outputs than its function has, for ", call.label());
  }

  void add_custom(ModelNode node, Primitive& primitive, const GivenAttributes& given, Body& body) {
    for (const auto& [name, attribute] : given) {
      if (const ValuePtr value = values_.attribute(name, attribute.message, node))
        primitive.AddAttr(std::string(name), value);
    }
    if (std::count(node.inputs.begin(), node.inputs.end(), kAbsent) != 0)
      lacks_.add("a custom operator with an input left out before its last", node);
    node.kind = ModelNode::Kind::kCustom;
    node.lower = lower_primitive;
    if (!node.outputs.empty()) body.nodes.push_back(std::move(node));
  }

  void check_opset(ModelNode& node, const OnnxOp& op, const Scope& scope) {
    const auto opset = scope.opsets.find("");
    node.opset = opset != scope.opsets.end() ? opset->second : kNewestOpset;
    if (std::strchr(op.name, '.') != nullptr) return;
    if (opset == scope.opsets.end()) bad_file("an opset of the default domain, for ", node.label());
    if (node.opset < kOldestOpset || node.opset > kNewestOpset) {
      lacks_.add("opset " + text_of(node.opset) + " (" + text_of(kOldestOpset) + " to " +
                     text_of(kNewestOpset) + " are known)",
                 node);
    }
  }

  void add_known(const OnnxOp& op, ModelNode node, Primitive& primitive,
                 const GivenAttributes& given, const Scope& scope, Body& body) {
    check_opset(node, op, scope);
    for (const auto& [name, attribute] : given) {
      const std::optional<AttributeRule> rule = rule_for(op, name);
      if (!rule) lacks_.add_attribute(name, node);
      if (!rule || op.lower == nullptr) continue;
      ValuePtr value = values_.attribute(name, attribute.message, node);
      if (value && !rule->allows(*value))
        lacks_.add_attribute(name, node, " = " + printable(value->ToString()));
      if (value && rule->names_a_type) {
        const int64_t code = attribute.message.integer(AttributeProto::kI);
        if (code != 0 && type_from(code) == DataType::UNKNOWN)
          lacks_.add("type " + type_name(code), node);
        value = code != 0 ? MakeValue(type_from(code)) : nullptr;
      }
      if (value) primitive.AddAttr(std::string(name), value);
    }
    if (!has_its_inputs(op, node.inputs)) {
      // An older opset may have other inputs.
      if (!lacks_.empty()) return;
      bad_file("the inputs of ", op.name, "(", op.signature, "), got others in ", node.label());
    }
    if (node.outputs.size() > most_outputs(op))
      return lacks_.add(text_of(node.outputs.size()) + " outputs of " + op.name, node);
    if (node.outputs.empty()) return;
    if (node.type() == "Constant") return read_constant(node, given);
    if (op.lower == nullptr) read_bodies(node, given, scope.depth + 1);

    node.widens = (op.flags & OnnxOp::kWidens) != 0;
    if ((op.flags & OnnxOp::kRandom) != 0) node.kind = ModelNode::Kind::kRandom;
    if (op.prelude != nullptr) {
      ModelNode& prelude = body.nodes.emplace_back(node);
      prelude.lower = op.prelude;
      prelude.outputs = {network().add_value(), network().add_value()};
      node.inputs.insert(node.inputs.begin(), prelude.outputs.begin(), prelude.outputs.end());
      node.widens = false;
    }
    node.lower = op.lower;
    body.nodes.push_back(std::move(node));
  }

  void read_constant(const ModelNode& node, const GivenAttributes& given) {
    if (given.size() != 1) bad_file("one value for ", node.label(), ", got ", given.size());
    const auto& [name, attribute] = *given.begin();
    network().constants[node.outputs[0]] = {values_.constant(name, attribute.message, node)};
  }

  void read_bodies(ModelNode& node, const GivenAttributes& given, int depth) {
    const auto read = [&](const char* name) -> const Body& {
      const auto found = given.find(name);
      const auto graph =
          found != given.end() ? found->second.message.message(AttributeProto::kG) : std::nullopt;
      if (!graph) bad_file("a graph for attribute ", name, " of ", node.label());
      const Scope& outer = *found->second.scope;
      return node.bodies.emplace_back(
          read_graph(*graph, {&outer, outer.opsets, outer.arguments, depth}));
    };
    bool fits = true;
    if (node.type() == "If") {
      node.kind = ModelNode::Kind::kIf;
      for (const char* name : {"then_branch", "else_branch"}) {
        const Body& branch = read(name);
        fits = fits && branch.inputs.empty() && branch.outputs.size() >= node.outputs.size();
      }
    } else {
      node.kind = ModelNode::Kind::kLoop;
      node.inputs.resize(std::max<size_t>(node.inputs.size(), 2), kAbsent);
      const Body& body = read("body");
      fits = body.inputs.size() == node.inputs.size() &&
             body.outputs.size() > std::max(node.inputs.size() - 2, node.outputs.size());
    }
    if (!fits) bad_file("subgraphs with the inputs and outputs of ", node.label(), ", got others");
  }

  /// Whether a Dropout trains is an input, which must be a constant that says no.
  void refuse_training() {
    for_each_body(network().main, [this](const Body& body) {
      for (const ModelNode& node : body.nodes) {
        if (node.opset == 0 || node.type() != "Dropout" || node.input(2) == kAbsent) continue;
        const ConstantPtr& mode = network().constants[node.input(2)].tensor;
        if (!mode || elements_as<int64_t>(*mode) != std::vector<int64_t>{0})
          lacks_.add("Dropout in training mode", node);
      }
    });
  }

  /// They were read as int8, which only decoding cannot tell.
  void refuse_other_uses_of_nibbles() {
    if (nibbles_.empty()) return;
    const auto refuse = [this](const std::vector<ValueId>& values, const auto& where) {
      for (const ValueId value : values) {
        if (nibbles_.count(value) != 0) lacks_.add("type " + type_name(nibbles_[value]), where);
      }
    };
    for_each_body(network().main, [&](const Body& body) {
      refuse(body.outputs, std::string("an output"));
      for (const ModelNode& node : body.nodes) {
        const bool decodes =
            node.type() == "DequantizeLinear" || node.type() == "GatherBlockQuantized";
        if (!decodes || node.kind == ModelNode::Kind::kCustom) refuse(node.inputs, node);
      }
    });
  }

  ModelFiles& files_;
  Description result_;
  /// By domain, name and overload.
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, Message> functions_;
  /// The initializers of int4 and uint4, with those types.
  std::unordered_map<ValueId, int64_t> nibbles_;
  Limits limits_;
  Lacks lacks_;
  ValueReader values_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Description import_model(ModelFiles& files) { return Importer(files).import(); }

}  // namespace lanewise::onnx

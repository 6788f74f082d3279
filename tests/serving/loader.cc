// Loads an export with the call that TF Serving uses, and runs one signature for each folder.
//
//   loader EXPORT CALLS [OP_LIBRARY...]
//
// CALLS/<signature>/ holds a TensorProto in <input>.in for each input, and gets <output>.out.
#include <filesystem>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "tensorflow/cc/saved_model/loader.h"

namespace tf = tensorflow;

void Require(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << status.message() << std::endl;
  std::exit(1);
}

void Call(const tf::SavedModelBundleLite& bundle, const std::filesystem::path& folder) {
  const tf::SignatureDef& signature = bundle.GetSignatures().at(folder.filename().string());
  std::vector<std::pair<std::string, tf::Tensor>> feeds;
  for (const auto& [name, info] : signature.inputs()) {
    tf::TensorProto proto;
    Require(tf::ReadBinaryProto(tf::Env::Default(), folder / (name + ".in"), &proto));
    if (!feeds.emplace_back(info.name(), tf::Tensor()).second.FromProto(proto)) std::exit(1);
  }
  std::vector<std::string> names, fetches;
  for (const auto& [name, info] : signature.outputs()) {
    names.push_back(name);
    fetches.push_back(info.name());
  }
  std::vector<tf::Tensor> outputs;
  Require(bundle.GetSession()->Run(feeds, fetches, {}, &outputs));
  for (size_t i = 0; i < outputs.size(); ++i) {
    tf::TensorProto proto;
    outputs[i].AsProtoField(&proto);
    Require(tf::WriteBinaryProto(tf::Env::Default(), folder / (names[i] + ".out"), proto));
  }
}

int main(int argc, char** argv) {
  // TF Serving links the tensorflow-text ops in; here they come from the wheel.
  for (int i = 3; i < argc; ++i) {
    void* library;
    Require(tf::Env::Default()->LoadDynamicLibrary(argv[i], &library));
  }
  tf::SavedModelBundleLite bundle;
  Require(tf::LoadSavedModel(tf::SessionOptions(), tf::RunOptions(), argv[1], {"serve"}, &bundle));
  for (const auto& entry : std::filesystem::directory_iterator(argv[2])) Call(bundle, entry.path());
}

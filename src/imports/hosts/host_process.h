#pragma once

#include "imports/hosts/build_choice.h"
#include "loader/loader.h"

namespace hostfit {

// A running node or JVM: the one among the inputs, else the target's, else a stand-in with what such a
// program is known to export and bring.
class HostProcess {
 public:
  // `files` are those that it will be asked to load.
  HostProcess(const Deployment& deployment, NativeHost host, const std::vector<HostedFile>& files);
  HostProcess(const HostProcess&) = delete;

  // Nothing can be loaded when this failed.
  const LoadResult& startup() const { return startup_; }
  const std::string& program() const { return program_; }
  bool is_assumed() const { return is_assumed_; }
  // The file of node's that addons call, or libjvm.so. Null facts for a stand-in.
  const LoadedFile& runtime() const { return runtime_; }

  std::unique_ptr<Loader> fork() const { return loader_->fork(); }
  // As both do it: RTLD_LAZY, from the runtime. `loader` is a fork.
  LoadResult open(Loader& loader, const std::string& path) const;

 private:
  bool start_node(const std::string& path);
  bool start_jvm(const std::string& path);
  bool start(const std::string& path);
  void start_stand_in(const std::vector<HostedFile>& files);

  const Deployment& deployment_;
  NativeHost host_;
  LoaderConfig config_;
  std::unique_ptr<Loader> loader_;
  LoadResult startup_;
  std::string program_;
  LoadedFile runtime_;
  size_t caller_ = 0;
  bool is_assumed_ = false;
};

}  // namespace hostfit

#include "catch.h"
#include "gpu_facts/cuda/cuda_library.h"
#include "gpu_facts/cuda/cuda_release.h"

using namespace hostfit;

TEST_CASE("a driver's CUDA level goes by numbers, and a branch stands for all its drivers") {
  CHECK(Driver::of_version("570.124.06").level == CudaVersion{12, 8});
  CHECK(Driver::of_version("570.09").level == CudaVersion{12, 7});
  CHECK(Driver::of_version("550").level == CudaVersion{12, 4});
  CHECK(Driver::of_version("340.108").runs({9, 0}) == false);
  CHECK(Driver::of_jetson_linux("36.4.3").level == CudaVersion{12, 6});
}

TEST_CASE("a release beyond the table is unknown only on the newest drivers") {
  const CudaVersion next_major{newest_known_release().major + 1, 0};
  CHECK_FALSE(Driver::of_version("999").runs(next_major).has_value());
  CHECK(Driver::of_version("535").runs(next_major) == false);
  CHECK(least_driver_for(next_major).empty());
  CHECK(least_driver_for({12, 15}) == "525.60.13");
}

TEST_CASE("a soname tells the CUDA major only when no other major shares it") {
  CHECK(cuda_library_named("libcufft.so.11")->cuda_major == 12);
  CHECK(cuda_library_named("lib/libcudart-9335f6a2.so.11.0")->cuda_major == 11);
  CHECK_FALSE(cuda_library_named("libcusparse.so.12")->cuda_major.has_value());
  CHECK_FALSE(cuda_library_named("libcudnn.so.9")->cuda_major.has_value());
  for (const char* other : {"libcurl.so.4", "libcups.so.2", "libnuma.so.1", "libnccl_ep.so.0", "libcuda"})
    CHECK_FALSE(cuda_library_named(other).has_value());
}

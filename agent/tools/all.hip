// The worker's own kernels, as one build.
#include "answers.hip"
#include "data.hip"
#include "device.hip"

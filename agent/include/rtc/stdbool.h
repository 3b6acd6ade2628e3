// Stands in for the standard header on GPUs. C++ has bool already.
#pragma once

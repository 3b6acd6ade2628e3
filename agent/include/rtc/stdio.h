// Stands in for the standard header on GPUs, whose compilers have printf built in.
#pragma once

// Watches libomptarget through OMPT, without being the process's one OMPT tool.
#pragma once

namespace davit::openmp {

// False if libomptarget has not asked the bridge for its callbacks, so that copies go unseen.
bool tool_is_connected();

} // namespace davit::openmp

/* weft graph --task */
#pragma once

#include "user/output/view.h"

view_fn view_task_graph;

/* The commands that change which image boots, by way of store/slots.h. */
#pragma once

#include "kernel/ops/control.h"

control_handler upgrade_upload, upgrade_try_configuration, upgrade_try_image, upgrade_confirm,
    upgrade_roll_back;

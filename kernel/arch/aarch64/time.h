/* What the rest of this platform needs of time.c. */
#pragma once

/* As the firmware calls the kernel. */
void time_note_entry(void);

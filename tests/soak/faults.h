/* The two processes that make trouble. They signal only what descends from the soak. */
#pragma once

#include <stdint.h>

/* Kills actors, alone and together, until the count of kills is at the goal. Then it is calm. */
void faults_kill(int64_t goal, int64_t kills_per_s);

/* Until it is calm: `restart`, `down`, `gc`, and the kill of a keeper. */
void faults_operate(void);

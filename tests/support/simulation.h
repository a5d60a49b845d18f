/* A scripted machine with one watch and its history, on simulated time. Any failure aborts. */
#pragma once

#include "daemon/history/recall.h"
#include "daemon/history/steps.h"
#include "daemon/watch/roster.h"

struct simulation {
        /* Set these before simulation_start(). */
        const char *directory;
        const char *boot;
        struct history_config config;
        uint64_t monotonic, wall;

        struct roster roster;
        struct history *history;
        struct history_start start;
        struct watch *watch;
        int32_t last_id;
        struct error problem; /* the last that was reported; empty if it is over */
        bool disk_stalls;     /* simulation_pass() does not wait for commits */
};

/* Opens the history. Spawn the threads that are there, and then call simulation_watch(). */
void simulation_start(struct simulation *simulation);
/* Runs a watch of every thread: the saved one if there is one, else a new one with these events. */
void simulation_watch(struct simulation *simulation, const char *name, const char *events);
void simulation_stop(struct simulation *simulation);

/* Its start time is its id. */
struct span *simulation_spawn(struct simulation *simulation, const char *process, const char *name);
void simulation_exit(struct simulation *simulation, struct span *span);
/* The sample's readings are by the plan's sources. */
void simulation_count(struct simulation *simulation, struct span *span, const struct sample *sample);
/* Of the first event. */
void simulation_work(struct simulation *simulation, struct span *span, uint64_t value);

/* Advances both clocks, with a refresh at the end only. */
void simulation_pass(struct simulation *simulation, uint64_t time);
/* Until the history has nothing under way. */
void simulation_wait(struct simulation *simulation);
/* One that is done. */
struct recall *simulation_recall(struct simulation *simulation, const char *id_or_name);
/* NULL at the end. */
const struct step *simulation_next_step(struct simulation *simulation, struct steps *steps);

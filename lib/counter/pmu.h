/* The PMUs that sysfs describes, and perf's PMU/TERM=VALUE,.../ syntax. */
#pragma once

#include "base/strings.h"
#include "counter/encoding.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

enum pmu_kind {
        PMU_CORE,   /* the counters of one kind of CPU */
        PMU_UNCORE, /* counts for a whole socket or device */
        PMU_OTHER,
};

struct pmu {
        const char *root; /* borrowed */
        char name[64];
        uint32_t type;
        enum pmu_kind kind;
        struct cpus cpus; /* of a core PMU on a hybrid CPU */
};

/* More than one means a hybrid CPU. */
struct cores {
        size_t count;
        struct pmu pmus[ENCODING_VARIANTS_MAX];
};

int pmu_list(const char *root, struct strings *names);
/* -ENOENT if there is no such PMU. */
int pmu_load(const char *root, const char *name, struct pmu *ret);
int pmu_load_cores(const char *root, struct cores *ret, struct error *error);

/* The events that the kernel names for a PMU. */
int pmu_list_aliases(const struct pmu *pmu, struct strings *names);
bool pmu_has_alias(const struct pmu *pmu, const char *name);

/* An Arm core opens any common event, and reads 0 for one that it lacks. The kernel names those it has. */
bool pmu_lacks_common_event(const struct pmu *pmu, uint64_t code);

/* Sets the type and the config words from a list of terms and aliases. */
int pmu_encode(const struct pmu *pmu, const char *terms, struct perf_event_attr *attr, struct error *error);
/* Says why an uncore event is refused. Returns -EINVAL. */
int pmu_refuse_uncore(const char *pmu_name, struct error *error);

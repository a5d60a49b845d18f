#include "counter/vendor.h"

#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>
#include <stdio.h>

#include "counter/pmu.h"

static void initialize(void)
{
        pfm_initialize();
}

/* Never terminated, as the host program may use libpfm4 too. The second call costs nothing, unless the
 * host has terminated it. */
static bool load(void)
{
        static pthread_once_t once = PTHREAD_ONCE_INIT;

        pthread_once(&once, initialize);
        return pfm_initialize() == PFM_SUCCESS;
}

int vendor_encode(const char *name, struct perf_event_attr *ret, struct error *error)
{
        struct perf_event_attr attr = {};
        pfm_perf_encode_arg_t encoded = { .attr = &attr, .size = sizeof(encoded) };

        /* libpfm4 would stop at a comma and ignore the rest. */
        if (strchr(name, ',') || !load())
                return -ENOENT;

        int r = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_OS_PERF_EVENT, &encoded);
        if (r == PFM_ERR_NOTFOUND || r == PFM_ERR_INVAL)
                return -ENOENT;
        if (r == PFM_ERR_NOMEM)
                return error_memory(error);
        if (r != PFM_SUCCESS)
                return error_set(error, -EINVAL, "libpfm4 cannot encode it: %s", pfm_strerror(r));

        pfm_event_info_t event = { .size = sizeof(event) };
        pfm_pmu_info_t pmu = { .size = sizeof(pmu) };
        if (pfm_get_event_info(encoded.idx, PFM_OS_PERF_EVENT, &event) == PFM_SUCCESS &&
            pfm_get_pmu_info(event.pmu, &pmu) == PFM_SUCCESS && pmu.type == PFM_PMU_TYPE_UNCORE)
                return pmu_refuse_uncore(pmu.name, error);

        /* Where it has no notion of a hypervisor level, it excludes that even though none was named. */
        if (!attr.exclude_user && !attr.exclude_kernel)
                attr.exclude_hv = 0;
        attr.size = sizeof(attr);
        *ret = attr;
        return 0;
}

static int list_event(int index, struct strings *names)
{
        pfm_event_info_t event = { .size = sizeof(event) };
        bool has_masks = false, has_default = false;

        if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
                return 0;

        for (int i = 0; i < event.nattrs; i++) {
                pfm_event_attr_info_t mask = { .size = sizeof(mask) };
                if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
                    mask.type != PFM_ATTR_UMASK)
                        continue;

                char name[256];
                snprintf(name, sizeof(name), "%s:%s", event.name, mask.name);
                if (strings_add(names, name) < 0)
                        return -ENOMEM;
                has_masks = true;
                has_default |= mask.is_dfl;
        }
        return !has_masks || has_default ? strings_add(names, event.name) : 0;
}

int vendor_list(struct strings *names)
{
        if (!load())
                return 0;

        for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
                pfm_pmu_info_t pmu = { .size = sizeof(pmu) };
                if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
                    pmu.type != PFM_PMU_TYPE_CORE)
                        continue;
                for (int index = pmu.first_event; index >= 0; index = pfm_get_event_next(index))
                        if (list_event(index, names) < 0)
                                return -ENOMEM;
        }
        return 0;
}

/* events_cost FILE on|off: requests a second through the null backend, with or without events. */
#include <stdio.h>
#include <string.h>

#include "backends/route.h"
#include "core/base/units.h"
#include "core/engine/measure.h"
#include "drivers/os/os.h"
#include "probes/run/collector.h"

int main(int argc, char **argv)
{
    static struct run run;
    static struct measurement measurement;
    struct error error = {0};
    if (argc != 3)
        return 2;
    result_init(&run.result, "seek", 0, NULL);
    run.context = (struct run_context){clock_real(), LEAST_DEFAULT_TIMEOUT_NS,
                                       .prepare_thread = os_prepare_worker,
                                       .thread_is_runnable = os_worker_is_runnable};
    const struct subject *subject = run_open(&run, argv[1], &error);
    if (!subject)
        return 1;
    struct job job = {.route.target = subject->target, .length = subject->length};
    job.workload = (struct workload){.name = "seek",
                                     .random = true,
                                     .record_bytes = 4 * KIB,
                                     .depth = 32,
                                     .threads = 1,
                                     .stop.time_ns = 2 * NS_PER_S};
    if (strcmp(argv[2], "on") == 0)
        collector_start(&run);
    if (!route_through(&job.route, &null_backend, &error) ||
        !measure(&run.context, &job, 1, &measurement, &error))
        return 1;
    printf("%.0f\n", measurement_iops(&measurement));
    return 0;
}

#include "probes/run/start_time.h"

#include <math.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"

#define WAIT_LIMIT_NS (7 * 86400 * NS_PER_S)
#define LATE_NS (100 * NS_PER_MS)

/* Seconds east of Greenwich. A time with no zone is refused: hosts may differ in theirs. */
static bool parse_zone(const char *text, int64_t *seconds)
{
    struct tm zone = {0};
    *seconds = 0;
    if ((*text == 'Z' || *text == 'z') && !text[1])
        return true;
    const char *end = *text == '+' || *text == '-' ? strptime(text + 1, "%H:%M", &zone) : NULL;
    *seconds = (*text == '-' ? -60 : 60) * (int64_t)(zone.tm_hour * 60 + zone.tm_min);
    return end && !*end;
}

/* 2026-01-31T12:00:00Z, with a space for the T or a zone such as +01:00, or @SECONDS. */
static bool parse_moment(const char *text, uint64_t *epoch_ns)
{
    if (*text == '@')
        return !text[1 + strspn(text + 1, "0123456789.")] && parse_time(text + 1, epoch_ns);
    struct tm moment = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &moment);
    rest = rest && *rest && strchr("Tt ", *rest) ? strptime(rest + 1, "%H:%M:%S", &moment) : NULL;
    int64_t zone_seconds;
    if (!rest || !parse_zone(rest, &zone_seconds))
        return false;
    const int day = moment.tm_mday; /* timegm turns 30 February into March */
    const int64_t seconds = (int64_t)timegm(&moment) - zone_seconds;
    return day == moment.tm_mday && !__builtin_mul_overflow(seconds, NS_PER_S, epoch_ns);
}

static uint64_t epoch_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

bool start_time_check(const struct run *run, struct error *error)
{
    const char *text = run->settings.start_at;
    uint64_t start_ns = 0;
    if (text && !parse_moment(text, &start_ns))
        return fail_usage(error,
                          "--start-at takes a time with its zone, such as 2026-01-31T12:00:00Z, or "
                          "@SECONDS since 1970; not '%.80s'",
                          text);
    return start_ns <= epoch_now_ns() + WAIT_LIMIT_NS ||
           fail_limit(error, "--start-at %s is further off than the limit of 7 days", text);
}

void start_time_wait(struct run *run)
{
    uint64_t start_ns;
    if (!run->settings.start_at || !parse_moment(run->settings.start_at, &start_ns))
        return;
    uint64_t now_ns = epoch_now_ns();
    for (; now_ns < start_ns && !interrupt_signal(); now_ns = epoch_now_ns()) {
        report_progress(&run->context,
                        &(struct progress){.activity = "waiting to start", .fraction = NAN});
        const struct timespec nap = timespec_of(min_u64(start_ns - now_ns, 50 * NS_PER_MS));
        nanosleep(&nap, NULL);
    }
    if (now_ns > start_ns + LATE_NS)
        result_warn(&run->result, "late", "the run began %s after --start-at",
                    show_ns(now_ns - start_ns).text);
    result_mark_started(&run->result);
}

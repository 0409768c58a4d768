/* Readers of values that have a few parts, such as rw=read:4k and ss=iops:1%. */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/stats/interval.h"
#include "probes/fio/language/option.h"
#include "probes/run/workload_options.h"

bool read_access(const struct assignment *to)
{
    enum { READS = 1, WRITES = 2, TRIMS = 4, RANDOM = 8 };
    static const struct choice patterns[] = {
        {"read", READS},
        {"write", WRITES},
        {"trim", TRIMS},
        {"rw", READS | WRITES},
        {"readwrite", READS | WRITES},
        {"trimwrite", TRIMS | WRITES},
        {"randread", RANDOM | READS},
        {"randwrite", RANDOM | WRITES},
        {"randtrim", RANDOM | TRIMS},
        {"randrw", RANDOM | READS | WRITES},
        {"randtrimwrite", RANDOM | TRIMS | WRITES},
        {0},
    };
    char *suffix = to->text;
    uint64_t bits = 0, number = 0;
    if (!take_choice(to, strsep(&suffix, ":"), patterns, &bits))
        return false;
    const struct choice *pattern = patterns;
    while (pattern->value != bits)
        pattern++;
    const bool random = bits & RANDOM, backwards = suffix && !random && *suffix == '-';
    if (suffix && !take_whole(to, suffix + backwards, &number))
        return false;
    to->spec->rw = (struct access){pattern->word,
                                   {bits & READS, bits & WRITES, bits & TRIMS},
                                   random,
                                   random ? max_u64(1, number) : 1,
                                   random      ? 0
                                   : backwards ? -(int64_t)number
                                               : (int64_t)number};
    return true;
}

bool read_write_mix(const struct assignment *to)
{
    uint64_t percent = 0;
    const bool ok = take_whole(to, to->text, &percent);
    to->spec->rwmixread = 100 - percent;
    return ok;
}

static bool take_error_number(const struct assignment *to, const char *word, uint64_t *number)
{
    static const struct choice names[] = {{"EPERM", EPERM},
                                          {"ENOENT", ENOENT},
                                          {"EINTR", EINTR},
                                          {"EIO", EIO},
                                          {"ENXIO", ENXIO},
                                          {"EBADF", EBADF},
                                          {"EAGAIN", EAGAIN},
                                          {"ENOMEM", ENOMEM},
                                          {"EACCES", EACCES},
                                          {"EFAULT", EFAULT},
                                          {"EBUSY", EBUSY},
                                          {"EEXIST", EEXIST},
                                          {"ENODEV", ENODEV},
                                          {"EINVAL", EINVAL},
                                          {"EFBIG", EFBIG},
                                          {"ENOSPC", ENOSPC},
                                          {"EROFS", EROFS},
                                          {"EILSEQ", EILSEQ},
                                          {"EDQUOT", EDQUOT},
                                          {"ETIMEDOUT", ETIMEDOUT},
                                          {"ESTALE", ESTALE},
                                          {"EOPNOTSUPP", EOPNOTSUPP},
                                          {0}};
    if (isalpha((uint8_t)*word))
        return take_choice(to, word, names, number);
    return (read_number(word + (*word == '-'), (struct notation){0}, number) && *number < 256) ||
           refuse_value(to, "errors of reads, writes and verifying, such as EIO,ENOSPC:61");
}

/* As in fio, a list also turns continue_on_error on. */
bool read_error_lists(const struct assignment *to)
{
    struct error_lists *lists = arena_allocate(to->arena, 1, sizeof *lists);
    char *rest = to->text;
    for (size_t kind = 0; rest && kind < COUNT_OF(lists->given); kind++) {
        for (char *list = strsep(&rest, ","); list && *list;) {
            uint64_t number = 0;
            if (!take_error_number(to, text_trim(strsep(&list, ":")), &number))
                return false;
            lists->given[kind] = lists->has[kind][number] = true;
            to->spec->continue_on_error |= 1U << kind;
        }
    }
    to->spec->ignore_error = lists;
    return !rest || refuse_value(to, "three lists at most: of reads, writes and verifying");
}

bool read_steady_rule(const struct assignment *to)
{
    static const struct choice criteria[] = {
        {"iops", 0}, {"iops_slope", 1}, {"bw", 2}, {"bw_slope", 3},
        {"lat", 4},  {"lat_slope", 5},  {0},
    };
    char *limit = to->text;
    uint64_t index = 0, whole = 0;
    if (!take_choice(to, strsep(&limit, ":"), criteria, &index))
        return false;
    char *percent = limit ? strchr(limit, '%') : NULL;
    struct steady_rule *rule = to->field;
    *rule =
        (struct steady_rule){criteria[index].word, (unsigned)index / 2, index % 2, percent != NULL};
    if (percent && !percent[1])
        *percent = '\0';
    const struct notation notation = {to->spec->kb_base, rule->figure == STEADY_LATENCY};
    if (limit && !percent && read_number(limit, notation, &whole)) {
        rule->limit = (double)whole;
        return true;
    }
    return (limit && read_real(limit, &rule->limit)) ||
           refuse_value(to, "a criterion and its limit, such as iops_slope:0.3%");
}

bool read_percentiles(const struct assignment *to)
{
    struct percentiles *list = to->field;
    list->count = 0;
    for (char *rest = to->text; rest;) {
        double value = 0;
        if (list->count == PERCENTILE_LIMIT || !read_real(text_trim(strsep(&rest, ":")), &value) ||
            value <= 0 || value > 100)
            return refuse_value(to, "up to 20 percentiles, such as 50:99:99.9");
        list->values[list->count++] = value;
    }
    sample_sort(list->values, list->count);
    return true;
}

bool read_cpus(const struct assignment *to)
{
    struct cpu_list *list = arena_allocate(to->arena, 1, sizeof *list);
    to->spec->cpus_allowed = list;
    return parse_cpus(&(struct option_spec){.name = "cpus"}, to->text, list, to->error) ||
           refuse_value(to, "processors below 1024, such as 0,5,8-15");
}

bool read_cpu_mask(const struct assignment *to)
{
    struct cpu_list *list = arena_allocate(to->arena, 1, sizeof *list);
    uint64_t mask = 0;
    const bool ok = take_whole(to, to->text, &mask);
    for (uint16_t cpu = 0; cpu < 64; cpu++)
        if (mask >> cpu & 1)
            list->cpus[list->count++] = cpu;
    to->spec->cpus_allowed = list;
    return ok;
}

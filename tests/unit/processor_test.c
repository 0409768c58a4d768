/* The machine's processor time, on a made-up machine and a made-up /proc. */
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/engine/meter.h"
#include "core/engine/quality_flags.h"
#include "drivers/graph/interrupts.h"
#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

#define IOS 10000

/* In processors. The kernel's work is that of one thread. */
struct activity {
    double programs, kernel, interrupts;
    double unticked; /* of the kernel's: its clock ran on while the hypervisor had the processor */
};

static struct {
    uint64_t now_ns;
    struct activity rate, ns;
} machine;

static uint64_t now(const struct clock *clock)
{
    (void)clock;
    return machine.now_ns;
}

static void pass(const struct clock *clock, uint64_t until_ns)
{
    const double span_ns = (double)(until_ns - now(clock));
    machine.ns.programs += span_ns * machine.rate.programs;
    machine.ns.kernel += span_ns * machine.rate.kernel;
    machine.ns.interrupts += span_ns * machine.rate.interrupts;
    machine.ns.unticked += span_ns * machine.rate.unticked;
    machine.now_ns = until_ns;
}

static bool read_machine(const struct interrupt_lines *lines, struct machine_reading *reading,
                         struct machine_detail *detail)
{
    (void)lines;
    const double busy_ns = machine.ns.programs + machine.ns.kernel + machine.ns.interrupts;
    *reading = (struct machine_reading){.processors = 8,
                                        .at_ns = (double)machine.now_ns,
                                        .busy_ns = busy_ns,
                                        .ticked_ns = busy_ns - machine.ns.unticked,
                                        .user_ns = machine.ns.programs,
                                        .interrupts = (uint64_t)(machine.ns.interrupts / 1e4)};
    if (detail)
        detail->interrupt_ns[3] = machine.ns.interrupts;
    return true;
}

static double read_threads(struct machine_detail *detail)
{
    if (detail) {
        detail->thread_count = 2;
        detail->threads[0] = (struct kernel_thread){7, 5000};
        detail->threads[1] = (struct kernel_thread){9, (uint64_t)machine.ns.kernel};
    }
    return 5000 + machine.ns.kernel;
}

static void name_thread(int32_t id, char name[THREAD_NAME_BYTES])
{
    text_format(name, THREAD_NAME_BYTES, "%s", id == 9 ? "md0_raid5" : "idler");
}

static char path[] = "disk";
static const struct target target = {.path = path, .interrupt_lines = {1, .driver = "nvme"}};
static struct measurement measured;

static struct cpu_cost meter_work(struct activity at_rest, struct activity at_work, uint64_t ns)
{
    static const struct clock clock = {now, pass};
    static const struct machine_readers readers = {read_machine, read_threads, name_thread};
    static struct machine_detail details[2];
    struct run_context context = {.clock = &clock, .machine = &readers};
    struct meter meter;
    machine.now_ns++;
    machine.rate = at_rest;
    context.rest = meter_rest(&context, 250 * NS_PER_MS);
    machine.rate = at_work;
    meter_start_job(&meter, &context, &target, details, false);
    pass(&clock, machine.now_ns + ns);
    measured = (struct measurement){.ios = IOS, .depth = 32, .threads = 1, .achieved_depth = 32};
    meter_stop(&meter, &measured);
    measured.cpu.user_ns = measured.cpu.system_ns = 0; /* this test's own */
    return cpu_cost_of(&measured.cpu, IOS);
}

static bool warns(const char *words)
{
    const struct route route = {.target = &target};
    struct result result;
    result_init(&result, "seek", 0, NULL);
    record_measurement(&result, &measured, &route, quality_flags_of(&measured, &route));
    char *text = json_dumps(result_part(&result, "warnings"), 0);
    const bool found = strstr(text, words);
    free(text);
    result_free(&result);
    return found;
}

TEST(a_request_costs_what_the_machine_spends_beyond_its_rest)
{
    const struct cpu_cost cost =
        meter_work((struct activity){0.1}, (struct activity){0.1, 0.3, 0.2}, 10 * NS_PER_S);
    assert_int_equal(cost.grade, CPU_COST_SURE);
    assert_near(cost.ns, 0.5 * 10e9 / IOS, 0.001);
    assert_near(measurement_interrupts_per_io(&measured), 20, 0.001);
    assert_false(warns("cpu-bound"));
}

TEST(other_work_makes_the_cost_unsure_whenever_it_starts)
{
    const struct activity both = {2, 0.3, 0.2};
    struct cpu_cost cost = meter_work((struct activity){2}, both, 10 * NS_PER_S);
    assert_true(cost.grade == CPU_COST_LEAST && cost.doubt == DOUBT_OTHER_WORK);
    cost = meter_work((struct activity){0}, both, 10 * NS_PER_S);
    assert_true(cost.grade == CPU_COST_LEAST && cost.doubt == DOUBT_OTHER_WORK);
    assert_true(cost.ns <= 0.5 * 10e9 / IOS);
    assert_false(warns("cpu-bound"));
}

TEST(a_starved_guest_is_told_by_the_ticks_that_it_lost)
{
    const struct activity idle = {0};
    struct cpu_cost cost = meter_work(idle, (struct activity){0, 1, 0, 0.4}, 10 * NS_PER_S);
    assert_true(cost.grade == CPU_COST_ROUGH && cost.doubt == DOUBT_STARVED);
    assert_near(cost.least_ns, 0.6 * 10e9 / IOS, 0.1);
    cost = meter_work(idle, (struct activity){0, 0.5, 0, 0.1}, NS_PER_S); /* as by chance */
    assert_int_not_equal(cost.doubt, DOUBT_STARVED);
}

static double starved_ns_of(const struct cpu_use *cpu)
{
    json_t *json = cpu_use_to_json(cpu, IOS);
    const double ns = json_get_number(json, "starved_ns");
    json_decref(json);
    return ns;
}

TEST(what_was_stolen_from_other_work_did_not_starve_the_run)
{
    struct cpu_use cpu = {.user_ns = NS_PER_S, .machine_ns = NS_PER_S, .stolen_ns = 4e8};
    assert_near(starved_ns_of(&cpu), 4e8, 0.01);
    cpu.machine_ns = 40 * NS_PER_S;
    assert_near(starved_ns_of(&cpu), 1e7, 0.01);
}

TEST(a_short_run_gives_only_what_has_an_exact_clock)
{
    const struct cpu_cost cost =
        meter_work((struct activity){0}, (struct activity){0, 0.3, 0.2}, 20 * NS_PER_MS);
    assert_true(cost.grade == CPU_COST_LEAST && cost.doubt == DOUBT_ROUNDING);
    json_t *cell = cpu_cost_cell(cost);
    assert_string_equal(json_as_text(cell), ">600 ns");
    json_decref(cell);
}

TEST(a_kernel_thread_or_an_interrupt_at_its_limit_is_named)
{
    meter_work((struct activity){0}, (struct activity){.kernel = 0.95}, NS_PER_S);
    assert_true(warns("the kernel thread md0_raid5 was on a processor 95% of the time"));
    meter_work((struct activity){0}, (struct activity){.interrupts = 0.9}, NS_PER_S);
    assert_true(warns("interrupts held processor 3 for 90% of the time, while nvme raised 90"));
    meter_work((struct activity){.kernel = 0.95}, (struct activity){.kernel = 0.95}, NS_PER_S);
    assert_false(warns("cpu-bound"));
}

static struct interrupt_lines lines_of(const char *driver, const char *pci, const char *port)
{
    struct node node = {0}, *nodes[] = {&node, &node};
    text_format(node.controller.driver, NODE_NAME_BYTES, "%s", driver);
    text_format(node.controller.pci, NODE_NAME_BYTES, "%s", pci);
    text_format(node.controller.port, NODE_NAME_BYTES, "%s", port);
    return graph_interrupt_lines(&(struct graph){.nodes = {2, nodes}});
}

TEST(a_controller_has_vectors_or_a_pin_or_the_ide_lines)
{
    tree_put("sys/bus/pci/devices",
             "a/irq=11;a/msi_irqs/31=msix;a/msi_irqs/9=msix;b/irq=11;c/irq=0");
    tree_put("sys/kernel/irq", "11/actions=sym53c8xx,eth0;14/actions=ata_piix;15/actions=other");
    struct interrupt_lines lines = lines_of("nvme", "a", "");
    assert_true(lines.count == 2 && lines.numbers[0] == 9 && lines.numbers[1] == 31);
    assert_false(lines.shared);
    free(lines.numbers);
    lines = lines_of("sym53c8xx", "b", "");
    assert_true(lines.count == 1 && lines.numbers[0] == 11 && lines.shared);
    free(lines.numbers);
    lines = lines_of("ata_piix", "c", "ata1");
    assert_true(lines.count == 1 && lines.numbers[0] == 14);
    free(lines.numbers);
    assert_int_equal(lines_of("nullb", "", "").count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_costs_what_the_machine_spends_beyond_its_rest),
        cmocka_unit_test(other_work_makes_the_cost_unsure_whenever_it_starts),
        cmocka_unit_test(a_starved_guest_is_told_by_the_ticks_that_it_lost),
        cmocka_unit_test(what_was_stolen_from_other_work_did_not_starve_the_run),
        cmocka_unit_test(a_short_run_gives_only_what_has_an_exact_clock),
        cmocka_unit_test(a_kernel_thread_or_an_interrupt_at_its_limit_is_named),
        cmocka_unit_test_setup_teardown(a_controller_has_vectors_or_a_pin_or_the_ide_lines,
                                        tree_make, tree_remove),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

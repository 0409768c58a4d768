#include "probes/watch/with-libbpf/hooks.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/memory.h"

#define HOOKS_LIMIT 96

struct hooks {
    struct btf *kernel;
    size_t count;
    struct hook {
        const struct bpf_program *program;
        uint32_t function;
        int module; /* a descriptor of its types; 0 for the kernel itself */
    } at[HOOKS_LIMIT];
};

/*
 * The handlers stay registered for good, and so serve whichever hooks are open: libbpf 1.1 frees
 * its table of them twice if one is registered after the last was unregistered.
 */
static const struct hooks *open_hooks;

static int prepare(struct bpf_program *program, struct bpf_prog_load_opts *options, long cookie)
{
    (void)cookie;
    const struct hooks *hooks = open_hooks;
    for (const struct hook *hook = hooks->at; hook < hooks->at + hooks->count; hook++)
        if (hook->program == program) {
            options->attach_btf_id = hook->function;
            options->attach_btf_obj_fd = (uint32_t)hook->module;
        }
    return 0;
}

static void register_handlers(void)
{
    LIBBPF_OPTS(libbpf_prog_handler_opts, options, .prog_prepare_load_fn = prepare);
    libbpf_register_prog_handler("hook_in", BPF_PROG_TYPE_TRACING, BPF_TRACE_FENTRY, &options);
    libbpf_register_prog_handler("hook_out", BPF_PROG_TYPE_TRACING, BPF_TRACE_FEXIT, &options);
}

struct hooks *hooks_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_handlers);
    struct btf *kernel = btf__load_vmlinux_btf();
    if (!kernel)
        return NULL;
    struct hooks *hooks = must_allocate(1, sizeof *hooks);
    hooks->kernel = kernel;
    open_hooks = hooks;
    return hooks;
}

/* A descriptor of a loaded module's types, or -1. */
static int open_module(const char *module)
{
    for (uint32_t id = 0; bpf_btf_get_next_id(id, &id) == 0;) {
        char name[64] = "";
        struct bpf_btf_info info = {.name = (uintptr_t)name, .name_len = sizeof name};
        uint32_t size = sizeof info;
        const int descriptor = bpf_btf_get_fd_by_id(id);
        if (descriptor < 0)
            continue;
        if (bpf_obj_get_info_by_fd(descriptor, &info, &size) == 0 && info.kernel_btf &&
            strcmp(name, module) == 0)
            return descriptor;
        close(descriptor);
    }
    return -1;
}

/* A module's types go on from the kernel's, which are searched first. */
bool hooks_aim(struct hooks *hooks, struct bpf_program *program, const char *module,
               const char *function)
{
    const int descriptor = module ? open_module(module) : -1;
    struct btf *types = descriptor >= 0 ? btf__load_module_btf(module, hooks->kernel) : NULL;
    const int id = btf__find_by_name_kind(types ? types : hooks->kernel, function, BTF_KIND_FUNC);
    const bool in_module = id >= (int)btf__type_cnt(hooks->kernel);
    btf__free(types);
    if (descriptor >= 0 && !in_module)
        close(descriptor);
    if (id <= 0)
        return false;
    hooks->at[hooks->count++] = (struct hook){program, (uint32_t)id, in_module ? descriptor : 0};
    return bpf_program__set_autoload(program, true) == 0;
}

bool hooks_kernel_has(const struct hooks *hooks, const char *function)
{
    return btf__find_by_name_kind(hooks->kernel, function, BTF_KIND_FUNC) > 0;
}

bool hooks_aim_alike(struct hooks *hooks, struct bpf_program *program)
{
    struct hook hook = hooks->at[hooks->count - 1];
    hook.program = program;
    hook.module = hook.module ? dup(hook.module) : 0;
    hooks->at[hooks->count++] = hook;
    return bpf_program__set_autoload(program, true) == 0;
}

void hooks_close(struct hooks *hooks)
{
    for (size_t i = 0; i < hooks->count; i++)
        if (hooks->at[i].module)
            close(hooks->at[i].module);
    open_hooks = NULL;
    btf__free(hooks->kernel);
    free(hooks);
}

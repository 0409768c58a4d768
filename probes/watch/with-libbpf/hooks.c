#include "probes/watch/with-libbpf/hooks.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/memory.h"

#define HOOKS_LIMIT 48

struct hooks {
    struct btf *kernel;
    int handlers[2];
    size_t count;
    struct hook {
        const struct bpf_program *program;
        uint32_t function;
        int module; /* a descriptor of its types; 0 for the kernel itself */
    } at[HOOKS_LIMIT];
};

static int prepare(struct bpf_program *program, struct bpf_prog_load_opts *options, long cookie)
{
    const struct hooks *hooks =
        (const struct hooks *)cookie; /* NOLINT(performance-no-int-to-ptr) */
    for (const struct hook *hook = hooks->at; hook < hooks->at + hooks->count; hook++)
        if (hook->program == program) {
            options->attach_btf_id = hook->function;
            options->attach_btf_obj_fd = (uint32_t)hook->module;
        }
    return 0;
}

struct hooks *hooks_open(void)
{
    struct btf *kernel = btf__load_vmlinux_btf();
    if (!kernel)
        return NULL;
    struct hooks *hooks = must_allocate(1, sizeof *hooks);
    LIBBPF_OPTS(libbpf_prog_handler_opts, options, .cookie = (long)hooks,
                .prog_prepare_load_fn = prepare);
    hooks->kernel = kernel;
    hooks->handlers[0] =
        libbpf_register_prog_handler("hook_in", BPF_PROG_TYPE_TRACING, BPF_TRACE_FENTRY, &options);
    hooks->handlers[1] =
        libbpf_register_prog_handler("hook_out", BPF_PROG_TYPE_TRACING, BPF_TRACE_FEXIT, &options);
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

void hooks_close(struct hooks *hooks)
{
    for (size_t i = 0; i < hooks->count; i++)
        if (hooks->at[i].module)
            close(hooks->at[i].module);
    for (size_t i = 0; i < COUNT_OF(hooks->handlers); i++)
        libbpf_unregister_prog_handler(hooks->handlers[i]);
    btf__free(hooks->kernel);
    free(hooks);
}

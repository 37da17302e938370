// What compilers leave for a device link: with MODULES, as nvcc does, and with
// RECORDS, as clang's new offload driver does.
void touch(void) {}

#ifdef MODULES
void called(const char *, void **);
#define MODULE(id)                                                                             \
    struct { int magic, version; const char *fatbin; } __fatbinwrap##id = {0, 1, "code" #id};  \
    void __cudaRegisterLinkedBinary##id(void (*)(void **), void *, void *, void *);            \
    static void callback##id(void **handle) { called(#id, handle); }                           \
    __attribute__((constructor)) static void start##id(void) {                                 \
        __cudaRegisterLinkedBinary##id(callback##id, &__fatbinwrap##id, #id, 0);               \
    }
MODULE(_a)
MODULE(_b)
#endif

#ifdef RECORDS
struct entry { long zero; short version, language; int flags; const char *host, *name; long size, data, aux; };
struct old_entry { const char *host, *name; long size; int flags, data; };
#define ENTRY(type, in, name) \
    __attribute__((weak, section(in))) struct type name __asm__(".offloading.entry." #name)
ENTRY(entry, "llvm_offload_entries", k) = {0, 1, 2, 0, "stub", "k"};
ENTRY(entry, "llvm_offload_entries", c) = {0, 1, 2, 16, "shadow", "c", 12};
ENTRY(entry, "llvm_offload_entries", openmp) = {0, 1, 1, 0, "no", "no"};
ENTRY(old_entry, "cuda_offloading_entries", v) = {"old", "v", 1L << 32, 8};
#endif

// A stand-in for the CUDA runtime that prints what it is told.
int printf(const char *, ...);

struct wrapper { int magic, version; const char *fatbin, **prelinked; };
static void *handle;

void **__cudaRegisterFatBinary(struct wrapper *w) {
    printf("fatbin %x %d %s", w->magic, w->version, w->fatbin);
    for (const char **p = w->prelinked; p && *p; p++)
        printf(" %s", *p);
    printf("\n");
    return &handle;
}

void __cudaRegisterFunction(void **h, const char *host, char *device, const char *name, int limit,
                            void *a, void *b, void *c, void *d, void *e) {
    printf("kernel %d %s %s %s %d %d\n", h == &handle, host, device, name, limit, a || b || c || d || e);
}

void __cudaRegisterVar(void **h, char *host, char *device, const char *name, int ext,
                       unsigned long size, int constant, int global) {
    printf("variable %d %s %s %s %d %lu %d %d\n", h == &handle, host, device, name, ext, size, constant, global);
}

void __cudaRegisterFatBinaryEnd(void **h) { printf("end %d\n", h == &handle); }
void __cudaUnregisterFatBinary(void **h) { printf("unregister %d\n", h == &handle); }
void called(const char *module, void **h) { printf("callback %d %s\n", h == &handle, module); }

void touch(void);
int main(void) {
    touch();
    printf("main\n");
    return 0;
}

//! The C functions whose meaning LLVM knows. It may fold them, turn one into another, and give them attributes that
//! their declarations lack.

/// Each may also end in `f`, `l`, `64` or `_unlocked`.
const NAMES: &str = "abort abs access acos acosh aligned_alloc asin asinh atan atan2 atanh atexit atof atoi atol bcmp \
    bcopy bzero cabs calloc cbrt ceil chmod chown clearerr closedir copysign cos cosh ctermid erf execl execle execlp \
    execv execve execvp execvpe exit exp exp10 exp2 expm1 fabs fclose fdim fdopen feof ferror fflush ffs ffsl fgetc \
    fgetpos fgets fileno flockfile floor fls flsl fma fmax fmaximum_num fmin fminimum_num fmod fopen fork fprintf fputc \
    fputs fread free frexp fscanf fseek fseeko fsetpos fstat fstatvfs ftell ftello ftrylockfile funlockfile fwrite getc \
    getchar getenv getitimer getlogin_r getpwnam gets gettimeofday htonl htons hypot ilogb isascii isdigit labs lchown \
    ldexp llabs log log10 log1p log2 logb lstat malloc memalign memccpy memchr memcmp memcpy memmove mempcpy memrchr \
    memset memset_pattern16 mkdir mktime modf nan nearbyint nextafter nexttoward ntohl ntohs open opendir pclose perror \
    popen posix_memalign pow pread printf putc putchar puts pvalloc pwrite qsort read readlink realloc reallocarray \
    realpath remainder remove remquo rename rewind rint rmdir round roundeven scalbln scalbn scanf setbuf setitimer \
    setvbuf sin sincos sinh snprintf sprintf sqrt sscanf stat statvfs stpcpy stpncpy strcasecmp strcat strchr strcmp \
    strcoll strcpy strcspn strdup strlcat strlcpy strlen strncasecmp strncat strncmp strncpy strndup strnlen strpbrk \
    strrchr strspn strstr strtod strtof strtok strtok_r strtol strtold strtoul strxfrm system tan tanh tgamma times \
    tmpfile toascii trunc uname ungetc unlink unsetenv utime utimes valloc vfprintf vfscanf vprintf vscanf vsnprintf \
    vsprintf vsscanf wcslen write _Exit _ZSt9terminatev __nvvm_reflect __strdup __strndup __strtok_r";

/// C++'s `new` and `delete`, and the helpers of run-time libraries.
const PREFIXES: [&str; 10] =
    ["__read_pipe_", "__write_pipe_", "_Znw", "_Zna", "_Zdl", "_Zda", "__cxa_", "__isoc99_", "__atomic_", "__kmpc_"];

/// OpenCL's functions that the AMDGPU back end knows, besides those of C.
const OPENCL: &str = "acospi asinpi atanpi cospi divide erfc fract mad powr pown recip rootn rsqrt sinpi tanpi";

/// The `sin` of `_Z3sinf` or of `_Z10native_sinf`.
fn opencl_stem(name: &str) -> Option<&str> {
    let rest = name.strip_prefix("_Z")?;
    let stem = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let stem = stem.get(..rest[..rest.len() - stem.len()].parse().ok()?)?;
    Some(stem.trim_start_matches("native_").trim_start_matches("half_"))
}

pub fn is_library(name: &str) -> bool {
    if let Some(stem) = opencl_stem(name) {
        return NAMES.split(' ').chain(OPENCL.split(' ')).any(|known| known == stem);
    }
    let is_listed = |known| matches!(name.strip_prefix(known), Some("" | "f" | "l" | "64" | "_unlocked"));
    NAMES.split(' ').any(is_listed)
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || (name.starts_with("__") && (name.ends_with("_chk") || name.ends_with("_finite")))
}

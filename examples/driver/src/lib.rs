//! As much of the CUDA driver API as the examples need, in place of a crate such as cudarc.
//! The driver is loaded at run time, so the programs build on a machine that has none.
use std::any::Any;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::process::ExitCode;
use std::ptr::null_mut;

pub type Result<T> = std::result::Result<T, String>;
type Handle = *mut c_void;

const RTLD_NOW: c_int = 2;
const ATTRIBUTE_MULTIPROCESSOR_COUNT: c_int = 16;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> Handle;
    fn dlsym(library: Handle, name: *const c_char) -> Handle;
}

/// Calls a driver function, given each argument with its C type.
macro_rules! call {
    ($gpu:expr, $name:literal $(, $arg:expr => $type:ty)*) => {{
        let function: Option<unsafe extern "C" fn($($type),*) -> c_int> =
            unsafe { std::mem::transmute(dlsym($gpu.library, $name.as_ptr())) };
        match function.map(|function| unsafe { function($($arg),*) }) {
            Some(0) => Ok(()),
            Some(code) => Err(format!("{:?} failed with CUresult {code}", $name)),
            None => Err(format!("the driver has no {:?}", $name)),
        }
    }};
}

/// Runs a program on the first GPU. The exit status is 77 if there is none.
pub fn with_gpu(program: fn(&Gpu) -> Result<()>) -> ExitCode {
    let (why, status) = match Gpu::open().map(|gpu| program(&gpu)) {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        Ok(Err(why)) => (why, 1),
        Err(why) => (format!("cannot run here: {why}"), 77),
    };
    eprintln!("{why}");
    ExitCode::from(status)
}

pub struct Kernel(Handle);

/// The first GPU. What it allocates lasts until the process ends.
pub struct Gpu {
    library: Handle,
    pub multiprocessors: c_int,
}

impl Gpu {
    fn open() -> Result<Gpu> {
        let library = unsafe { dlopen(c"libcuda.so.1".as_ptr(), RTLD_NOW) };
        if library.is_null() {
            return Err("no NVIDIA driver is installed".into());
        }
        let (mut device, mut multiprocessors, mut context) = (0, 0, null_mut());
        let gpu = Gpu {
            library,
            multiprocessors,
        };
        call!(gpu, c"cuInit", 0 => u32)?;
        call!(gpu, c"cuDeviceGet", &mut device => &mut c_int, 0 => c_int)?;
        call!(gpu, c"cuDeviceGetAttribute", &mut multiprocessors => &mut c_int, ATTRIBUTE_MULTIPROCESSOR_COUNT => c_int, device => c_int)?;
        call!(gpu, c"cuDevicePrimaryCtxRetain", &mut context => &mut Handle, device => c_int)?;
        call!(gpu, c"cuCtxSetCurrent", context => Handle)?;
        Ok(Gpu {
            library,
            multiprocessors,
        })
    }

    /// Loads a kernel from a fatbin, or from PTX that ends in a NUL.
    pub fn load(&self, image: &[u8], name: &CStr) -> Result<Kernel> {
        let (mut module, mut kernel) = (null_mut(), null_mut());
        call!(self, c"cuModuleLoadData", &mut module => &mut Handle, image.as_ptr() => *const u8)?;
        call!(self, c"cuModuleGetFunction", &mut kernel => &mut Handle, module => Handle, name.as_ptr() => *const c_char)?;
        Ok(Kernel(kernel))
    }

    pub fn upload<T: Copy>(&self, values: &[T]) -> Result<u64> {
        let (mut address, size) = (0, size_of_val(values));
        call!(self, c"cuMemAlloc_v2", &mut address => &mut u64, size => usize)?;
        call!(self, c"cuMemcpyHtoD_v2", address => u64, values.as_ptr() => *const T, size => usize)?;
        Ok(address)
    }

    pub fn download<T: Copy + Default>(&self, address: u64, count: usize) -> Result<Vec<T>> {
        let mut values = vec![T::default(); count];
        call!(self, c"cuMemcpyDtoH_v2", values.as_mut_ptr() => *mut T, address => u64, count * size_of::<T>() => usize)?;
        Ok(values)
    }

    /// Runs a kernel, and waits for it.
    ///
    /// # Safety
    ///
    /// Each argument must have its parameter's layout, and be what the kernel requires.
    pub unsafe fn run(
        &self,
        kernel: &Kernel,
        blocks: u32,
        threads: u32,
        args: &[&dyn Any],
    ) -> Result<()> {
        let params = addresses(args);
        call!(self, c"cuLaunchKernel", kernel.0 => Handle,
            blocks => u32, 1 => u32, 1 => u32, threads => u32, 1 => u32, 1 => u32,
            0 => u32, null_mut() => Handle, params.as_ptr() => *const *const c_void, null_mut() => Handle)?;
        call!(self, c"cuCtxSynchronize")
    }

    /// Runs a kernel whose blocks are all resident at once, as `grid.sync()` needs.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    pub unsafe fn run_cooperatively(
        &self,
        kernel: &Kernel,
        blocks: u32,
        threads: u32,
        args: &[&dyn Any],
    ) -> Result<()> {
        let params = addresses(args);
        call!(self, c"cuLaunchCooperativeKernel", kernel.0 => Handle,
            blocks => u32, 1 => u32, 1 => u32, threads => u32, 1 => u32, 1 => u32,
            0 => u32, null_mut() => Handle, params.as_ptr() => *const *const c_void)?;
        call!(self, c"cuCtxSynchronize")
    }
}

fn addresses(args: &[&dyn Any]) -> Vec<*const c_void> {
    args.iter()
        .map(|&arg| std::ptr::from_ref(arg).cast())
        .collect()
}

//! As much of the CUDA driver API as the example needs. The driver is loaded at
//! run time, so the program builds on a machine that has none.
use std::ffi::{CStr, CString, c_char, c_int, c_void};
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

/// The first GPU. What it allocates lasts until the process ends.
pub struct Gpu {
    library: Handle,
    pub multiprocessors: c_int,
}

impl Gpu {
    pub fn open() -> Result<Gpu> {
        let library = unsafe { dlopen(c"libcuda.so.1".as_ptr(), RTLD_NOW) };
        if library.is_null() {
            return Err("no NVIDIA driver is installed".into());
        }
        let (mut device, mut multiprocessors, mut context) = (0, 0, null_mut());
        let gpu = Gpu { library, multiprocessors };
        call!(gpu, c"cuInit", 0 => u32)?;
        call!(gpu, c"cuDeviceGet", &mut device => &mut c_int, 0 => c_int)?;
        call!(gpu, c"cuDeviceGetAttribute", &mut multiprocessors => &mut c_int, ATTRIBUTE_MULTIPROCESSOR_COUNT => c_int, device => c_int)?;
        call!(gpu, c"cuDevicePrimaryCtxRetain", &mut context => &mut Handle, device => c_int)?;
        call!(gpu, c"cuCtxSetCurrent", context => Handle)?;
        Ok(Gpu { library, multiprocessors })
    }

    pub fn load(&self, ptx: Vec<u8>, name: &CStr) -> Result<Handle> {
        let ptx = CString::new(ptx).map_err(|_| "the file is not PTX")?;
        let (mut module, mut kernel) = (null_mut(), null_mut());
        call!(self, c"cuModuleLoadData", &mut module => &mut Handle, ptx.as_ptr() => *const c_char)?;
        call!(self, c"cuModuleGetFunction", &mut kernel => &mut Handle, module => Handle, name.as_ptr() => *const c_char)?;
        Ok(kernel)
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

    /// Runs a kernel whose blocks are all resident at once, as `grid.sync()` needs.
    /// A parameter narrower than 64 bits is the low bytes of its argument.
    pub fn run_cooperatively(&self, kernel: Handle, blocks: u32, threads: u32, args: &[u64]) -> Result<()> {
        let params: Vec<&u64> = args.iter().collect();
        call!(self, c"cuLaunchCooperativeKernel", kernel => Handle,
            blocks => u32, 1 => u32, 1 => u32, threads => u32, 1 => u32, 1 => u32,
            0 => u32, null_mut() => Handle, params.as_ptr() => *const &u64)?;
        call!(self, c"cuCtxSynchronize")
    }
}

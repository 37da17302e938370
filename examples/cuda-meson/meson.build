# meson setup build && meson compile -C build && build/lattice
project('lattice', 'cpp', 'cuda')

archs = ['-gencode=arch=compute_80,code=sm_80', '-gencode=arch=compute_90,code=sm_90']
kernels = static_library('kernels', 'inside.cu', 'count.cu', cuda_args: ['-rdc=true'] + archs)

# Meson has no device-link step of its own.
device_link = custom_target(
  input: kernels,
  output: 'device_link.o',
  command: [find_program('ptxlink'), '-dlink', '@INPUT@', '-o', '@OUTPUT@'],
)

executable('lattice', 'main.cpp', device_link, link_with: kernels, link_language: 'cpp', dependencies: dependency('cuda', static: true))

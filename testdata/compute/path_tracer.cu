struct Vec3 {
  float x, y, z;
  __device__ Vec3 operator+(Vec3 o) const { return {x + o.x, y + o.y, z + o.z}; }
  __device__ Vec3 operator-(Vec3 o) const { return {x - o.x, y - o.y, z - o.z}; }
  __device__ Vec3 operator*(Vec3 o) const { return {x * o.x, y * o.y, z * o.z}; }
  __device__ Vec3 operator*(float s) const { return {x * s, y * s, z * s}; }
  __device__ float dot(Vec3 o) const { return x * o.x + y * o.y + z * o.z; }
  __device__ Vec3 unit() const { return *this * (1 / sqrtf(dot(*this))); }
};

struct Sphere {
  Vec3 centre;
  float radius;
  Vec3 colour, glow;
  float roughness;

  __device__ bool hit(Vec3 origin, Vec3 direction, float &distance) const {
    Vec3 offset = origin - centre;
    float along = offset.dot(direction);
    float discriminant = along * along - (offset.dot(offset) - radius * radius);
    if (discriminant < 0) return false;
    distance = -along - sqrtf(discriminant);
    return distance > 1e-3f;
  }
};

struct Scene {
  Sphere spheres[8];
  Vec3 eye, sky;
  unsigned width, height, samples, bounces;
};
static_assert(sizeof(Scene) == 392);

struct Random {
  unsigned state;

  __device__ float next() {
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
    return (state >> 8) / 16777216.0f - 0.5f;
  }
};

__device__ static Vec3 trace(const Scene &scene, Vec3 direction, Random &random) {
  Vec3 origin = scene.eye, light = {0, 0, 0}, filter = {1, 1, 1};
  for (unsigned bounce = 0; bounce < scene.bounces; bounce++) {
    const Sphere *nearest = nullptr;
    float least = INFINITY, distance;
    for (const Sphere &sphere : scene.spheres)
      if (sphere.hit(origin, direction, distance) && distance < least) nearest = &sphere, least = distance;
    if (!nearest) return light + filter * scene.sky;
    origin = origin + direction * least;
    light = light + filter * nearest->glow;
    filter = filter * nearest->colour;
    Vec3 normal = (origin - nearest->centre).unit();
    Vec3 mirrored = direction - normal * (2 * direction.dot(normal));
    Vec3 scatter = {random.next(), random.next(), random.next()};
    direction = (mirrored + scatter * nearest->roughness).unit();
  }
  return light;
}

extern "C" __global__ void run(Scene scene, Vec3 *image) {
  unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= scene.width || y >= scene.height) return;
  unsigned pixel = y * scene.width + x;
  Random random = {pixel * 2654435761u | 1};
  Vec3 sum = {0, 0, 0};
  for (unsigned sample = 0; sample < scene.samples; sample++) {
    float u = (x + random.next()) / scene.width - 0.5f;
    float v = (y + random.next()) / scene.height - 0.5f;
    sum = sum + trace(scene, Vec3{u, v, 1}.unit(), random);
  }
  image[pixel] = sum * (1.0f / scene.samples);
}

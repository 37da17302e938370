struct Vec3 {
  float x, y, z;
  __device__ Vec3 operator+(Vec3 o) const { return {x + o.x, y + o.y, z + o.z}; }
  __device__ Vec3 operator-(Vec3 o) const { return {x - o.x, y - o.y, z - o.z}; }
  __device__ Vec3 operator*(Vec3 o) const { return {x * o.x, y * o.y, z * o.z}; }
  __device__ Vec3 operator*(float s) const { return {x * s, y * s, z * s}; }
  __device__ float dot(Vec3 o) const { return x * o.x + y * o.y + z * o.z; }
  __device__ Vec3 unit() const { return *this * (1 / sqrtf(dot(*this))); }
};

struct Ray {
  Vec3 origin, direction;
};

struct Material {
  Vec3 colour, glow;
  float roughness;
};

struct Hit {
  float distance;
  Vec3 point, normal;
  Material material;
};

struct Sphere {
  Vec3 centre;
  float radius;
  Material material;

  __device__ bool hit(Ray ray, float limit, Hit &hit) const {
    Vec3 offset = ray.origin - centre;
    float along = offset.dot(ray.direction);
    float discriminant = along * along - (offset.dot(offset) - radius * radius);
    if (discriminant < 0) return false;
    float distance = -along - sqrtf(discriminant);
    if (!(distance >= 1e-3f && distance < limit)) return false;
    Vec3 point = ray.origin + ray.direction * distance;
    hit = {distance, point, (point - centre) * (1 / radius), material};
    return true;
  }
};

struct Random {
  unsigned state;

  __device__ float next() {
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
    return (state >> 8) / 16777216.0f - 0.5f;
  }
};

struct Scene {
  Sphere spheres[8];
  Vec3 eye, sky;
  unsigned width, height, samples, bounces;

  __device__ bool hit(Ray ray, Hit &nearest) const {
    bool found = false;
    for (const Sphere &sphere : spheres) found |= sphere.hit(ray, found ? nearest.distance : INFINITY, nearest);
    return found;
  }

  __device__ Vec3 trace(Ray ray, Random &random) const {
    Vec3 light = {0, 0, 0}, filter = {1, 1, 1};
    for (unsigned bounce = 0; bounce < bounces; bounce++) {
      Hit nearest;
      if (!hit(ray, nearest)) return light + filter * sky;
      light = light + filter * nearest.material.glow;
      filter = filter * nearest.material.colour;
      Vec3 mirrored = ray.direction - nearest.normal * (2 * ray.direction.dot(nearest.normal));
      Vec3 scatter = {random.next(), random.next(), random.next()};
      ray = {nearest.point, (mirrored + scatter * nearest.material.roughness).unit()};
    }
    return light;
  }
};

extern "C" __global__ void run(Scene scene, Vec3 *image) {
  unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= scene.width || y >= scene.height) return;
  unsigned pixel = y * scene.width + x;
  Random random = {pixel * 2654435761u | 1};
  Vec3 sum = {0, 0, 0};
  for (unsigned sample = 0; sample < scene.samples; sample++) {
    float u = (x + random.next()) / scene.width - 0.5f;
    float v = (y + random.next()) / scene.height - 0.5f;
    sum = sum + scene.trace({scene.eye, Vec3{u, v, 1}.unit()}, random);
  }
  image[pixel] = sum * (1.0f / scene.samples);
}

// Starts Swagger UI on the API's reference page.
const root = document.getElementById("reference");
SwaggerUIBundle({ domNode: root, url: root.dataset.document, deepLinking: true, defaultModelRendering: "model" });

const dark = matchMedia("(prefers-color-scheme: dark)");
const followScheme = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", followScheme);
followScheme();

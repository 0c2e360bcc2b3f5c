// The entry point of the local page, which sends its requests over HTTP.
import { mountReview } from "./review.js";

async function sendRequest(request) {
  try {
    const response = await fetch("api", { method: "POST", body: JSON.stringify(request) });
    return await response.json();
  } catch {
    return { error: "The review has stopped. Run the same command again to resume: earlier answers are saved." };
  }
}

mountReview(document.body, sendRequest, document);

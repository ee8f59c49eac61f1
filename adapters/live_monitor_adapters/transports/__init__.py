"""What carries messages and media: WebSocket, HTTP, WebRTC and sound devices."""
